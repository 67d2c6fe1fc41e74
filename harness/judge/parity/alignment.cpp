#include "harness/judge/parity/alignment.h"

#include <cmath>
#include <set>
#include <unordered_map>

#include "cases/core/notation.h"
#include "cases/model/error.h"
#include "harness/judge/returned.h"

namespace rankdiff {
namespace {

constexpr double kMasked = 1e30;

double finite_or_zero(double number) { return std::abs(number) < kMasked ? number : 0; }

bool differ_only_in(const Indices& one, const Indices& other, const std::vector<int>& dims) {
  for (int dim = 0; dim < std::ssize(one); ++dim) {
    if (one[dim] != other[dim] && std::ranges::count(dims, dim) == 0) return false;
  }
  return true;
}

void add_to(std::vector<double>& sum, const std::vector<double>& term, double factor) {
  for (std::size_t i = 0; i < sum.size(); ++i) sum[i] += factor * term.at(i);
}

// Throws UsageError for placements that rankdiff does not know.
std::optional<Piece> piece_of_dtensor(const std::vector<Reply>& replies, const std::string& name, Piece piece,
                                      const GlobalLayout& global) {
  const Placements placements = with_positive_dims(parse_placements(global.placements), global.shape.size());
  const Mesh mesh = ascending_mesh(global.mesh);
  const auto place =
      static_cast<int>(std::ranges::find(global.mesh_ranks, piece.rank) - global.mesh_ranks.begin());
  if (place == mesh.size() || !fits(placements, global.shape.size())) return std::nullopt;
  piece.outer = global.shape;
  piece.region = region_of(global.shape, mesh, placements, place);
  if (element_count(shape_of(piece.region)) == 0 && piece.held.values.empty())
    piece.held.shape = shape_of(piece.region);
  if (shape_of(piece.region) != piece.held.shape) return std::nullopt;

  std::vector<int> partial;
  double factor = 1;
  for (int dim = 0; dim < std::ssize(placements); ++dim) {
    const auto* term = std::get_if<Partial>(&placements[dim]);
    if (term == nullptr) continue;
    if (term->op != ReduceOp::sum && term->op != ReduceOp::avg) return std::nullopt;
    partial.push_back(dim);
    if (term->op == ReduceOp::avg) factor /= static_cast<double>(mesh.shape[dim]);
  }
  if (partial.empty()) return piece;
  std::ranges::fill(piece.held.values, 0);
  for (int other = 0; other < mesh.size(); ++other) {
    if (!differ_only_in(coordinate_of(mesh, place), coordinate_of(mesh, other), partial)) continue;
    const auto& values = replies.at(global.mesh_ranks.at(other)).values;
    const std::optional<Numbers> term = values.contains(name) ? numbers_in(values.at(name)) : std::nullopt;
    if (!term || term->values.size() != piece.held.values.size()) return std::nullopt;
    add_to(piece.held.values, term->values, factor);
  }
  return piece;
}

std::vector<double> elements_in(const Numbers& tensor, const Region& region) {
  if (region == whole(tensor.shape)) return tensor.values;
  std::vector<double> elements;
  for (const std::int64_t at : positions(region, row_major_strides(tensor.shape)))
    elements.push_back(tensor.values.at(at));
  return elements;
}

// A hash of each slice of the region along the dimension.
std::vector<std::uint64_t> slice_hashes(const Numbers& tensor, Region region, std::size_t dim) {
  std::vector<std::uint64_t> hashes;
  for (std::int64_t index = 0; index < tensor.shape[dim]; ++index) {
    region[dim] = {index};
    std::uint64_t hash = 0;
    for (const std::int64_t at : positions(region, row_major_strides(tensor.shape)))
      hash = hash * 0x9e3779b97f4a7c15 + std::hash<double>()(tensor.values.at(at));
    hashes.push_back(hash);
  }
  return hashes;
}

// Equal slices are told apart by what follows them: the longest run wins.
std::optional<Indices> places_among(const std::vector<std::uint64_t>& wanted,
                                    const std::vector<std::uint64_t>& all) {
  std::unordered_multimap<std::uint64_t, std::ptrdiff_t> places;
  for (std::ptrdiff_t i = 0; i < std::ssize(all); ++i) places.emplace(all[i], i);
  Indices found;
  while (found.size() < wanted.size()) {
    const auto rest = wanted.begin() + std::ssize(found);
    std::pair<std::ptrdiff_t, std::ptrdiff_t> best;  // the length and the start
    for (auto [place, end] = places.equal_range(*rest); place != end; ++place) {
      const auto stop = std::mismatch(rest, wanted.end(), all.begin() + place->second, all.end()).first;
      best = std::max(best, {stop - rest, place->second});
    }
    if (best.first == 0) return std::nullopt;
    for (std::ptrdiff_t i = 0; i < best.first; ++i) found.push_back(best.second + i);
  }
  return found;
}

}  // namespace

std::optional<Numbers> numbers_in(const Value& value) {
  const std::optional<Tensor> tensor = value.view ? read(*value.view) : std::nullopt;
  if (!tensor) return std::nullopt;
  return Numbers{tensor->dtype, tensor->shape, numbers_of(*tensor)};
}

std::vector<Piece> pieces_of(const std::vector<Reply>& replies, const std::string& name) {
  std::vector<Piece> pieces;
  for (int rank = 0; rank < std::ssize(replies); ++rank) {
    const auto found = replies[rank].values.find(name);
    if (found == replies[rank].values.end()) continue;
    std::optional<Numbers> held = numbers_in(found->second);
    if (!held) return {};
    const Shape shape = held->shape;
    std::optional<Piece> piece = Piece{rank, std::move(*held), shape, whole(shape)};
    try {
      if (const auto& global = found->second.global)
        piece = piece_of_dtensor(replies, name, std::move(*piece), *global);
    } catch (const UsageError&) {
      return {};
    }
    if (!piece) return {};
    pieces.push_back(std::move(*piece));
  }
  return pieces;
}

AlignedPiece align(const Piece& piece, const Numbers& whole, Region region) {
  std::vector<double> expected = elements_in(whole, region);
  return {piece.rank, std::move(region), piece.held.values, std::move(expected)};
}

std::vector<Placements> splits_that_fit(const std::vector<Piece>& pieces, const Shape& whole,
                                        const Mesh& mesh) {
  std::vector<Placements> splits = {{}};
  for (const std::int64_t extent : mesh.shape) {
    std::vector<Placements> longer;
    for (const Placements& split : splits) {
      longer.emplace_back(split).emplace_back(Replicate{});
      for (int dim = 0; extent > 1 && dim < std::ssize(whole); ++dim)
        longer.emplace_back(split).emplace_back(Shard{dim});
    }
    splits = std::move(longer);
  }
  std::erase_if(splits, [&](const Placements& split) {
    return pieces.empty() || std::ranges::any_of(pieces, [&](const Piece& piece) {
             return shape_of(region_of(whole, mesh, split, piece.rank)) != piece.outer;
           });
  });
  return splits;
}

Alignment align_by(const Placements& split, const std::vector<Piece>& pieces, const Numbers& whole,
                   const Mesh& mesh) {
  Alignment alignment;
  for (const Piece& piece : pieces) {
    const Region outer = region_of(whole.shape, mesh, split, piece.rank);
    Region region = piece.region;
    for (std::size_t dim = 0; dim < region.size(); ++dim) {
      for (std::int64_t& index : region[dim]) index = outer[dim].at(index);
    }
    alignment.push_back(align(piece, whole, std::move(region)));
  }
  return alignment;
}

std::optional<Region> region_by_values(const Piece& piece, const Numbers& whole) {
  for (std::size_t dim = 0; piece.outer.size() == whole.shape.size() && dim < whole.shape.size(); ++dim) {
    Shape others = piece.outer;
    others[dim] = whole.shape[dim];
    if (others != whole.shape) continue;
    if (std::optional<Indices> places =
            places_among(slice_hashes(piece.held, rankdiff::whole(piece.held.shape), dim),
                         slice_hashes(whole, piece.region, dim))) {
      Region region = piece.region;
      region[dim] = std::move(*places);
      return region;
    }
  }
  return std::nullopt;
}

std::optional<Alignment> summed_over(const Alignment& alignment, const Mesh& mesh,
                                     const std::vector<int>& dims) {
  if (std::ssize(alignment) != mesh.size()) return std::nullopt;
  Alignment sums = alignment;
  for (AlignedPiece& sum : sums) {
    std::ranges::fill(sum.actual, 0);
    for (const AlignedPiece& term : alignment) {
      if (!differ_only_in(coordinate_of(mesh, sum.rank), coordinate_of(mesh, term.rank), dims)) continue;
      if (term.region != sum.region) return std::nullopt;
      add_to(sum.actual, term.actual, 1);
    }
  }
  return sums;
}

Alignment scaled(Alignment alignment, double factor) {
  for (AlignedPiece& piece : alignment) {
    for (double& number : piece.actual) number *= factor;
  }
  return alignment;
}

double norm_of(const std::vector<double>& numbers) {
  double squares = 0;
  for (const double number : numbers) squares += finite_or_zero(number) * finite_or_zero(number);
  return std::sqrt(squares);
}

double error_of(const AlignedPiece& piece) {
  double squares = 0;
  for (std::size_t i = 0; i < piece.actual.size(); ++i) {
    const double actual = piece.actual[i];
    const double expected = piece.expected[i];
    if (std::abs(actual) < kMasked && std::abs(expected) < kMasked) {
      squares += (actual - expected) * (actual - expected);
    } else if (!(std::isnan(actual) && std::isnan(expected)) &&
               std::clamp(actual, -kMasked, kMasked) != std::clamp(expected, -kMasked, kMasked)) {
      return INFINITY;
    }
  }
  return std::sqrt(squares);
}

double error_of(const Alignment& alignment) {
  std::map<Region, double> worst;
  for (const AlignedPiece& piece : alignment) {
    double& error = worst[piece.region];
    error = std::max(error, error_of(piece));
  }
  double error = 0;
  for (const auto& [region, one] : worst) error = std::hypot(error, one);
  return error;
}

std::vector<int> disagreeing_replicas(const Alignment& alignment) {
  std::set<int> ranks;
  for (const AlignedPiece& piece : alignment) {
    const AlignedPiece& first = *std::ranges::find(alignment, piece.region, &AlignedPiece::region);
    if (&first != &piece && first.actual != piece.actual) ranks.insert({first.rank, piece.rank});
  }
  return {ranks.begin(), ranks.end()};
}

}  // namespace rankdiff
