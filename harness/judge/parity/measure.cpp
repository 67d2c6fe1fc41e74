#include "harness/judge/parity/measure.h"

#include <fmt/core.h>

#include <cmath>

namespace rankdiff {
namespace {

bool has_16_bits(DType dtype) { return is_floating(dtype) && format_of(dtype).bytes <= 2; }

bool has_16_bit_values(const std::vector<Reply>& replies) {
  return std::ranges::any_of(replies, [](const Reply& reply) {
    return std::ranges::any_of(reply.values, [](const auto& entry) {
      return entry.second.view && has_16_bits(entry.second.view->dtype);
    });
  });
}

// The most that one rounding moves a number by. A model in f64 often has parts in f32.
double roundoff_of(DType dtype) {
  return std::ldexp(0.5, -std::min(format_of(dtype).fraction_bits, format_of(DType::f32).fraction_bits));
}

std::string reported_name(const TensorKey& key) { return std::string(kReturnedByUser) + key.text(); }

double floor_in(const std::map<std::string, double>& floors, const TensorKey& key) {
  const auto found = floors.find(key.text());
  return found == floors.end() ? 0 : found->second;
}

}  // namespace

std::string TensorKey::text() const { return fmt::format("/{}/{}/{}", step, kind, name); }

std::vector<TensorKey> keys_in(const Reply& reply) {
  std::map<std::size_t, TensorKey> by_position;
  for (const auto& [name, value] : reply.values) {
    const Strings parts = split(name, '/');
    if (parts.size() < 4 || parts[0] != kReturnedByUser) continue;
    by_position[value.position] = {static_cast<int>(parse_integer(parts[1]).value_or(0)), parts[2],
                                   join({parts.begin() + 3, parts.end()}, "/")};
  }
  std::vector<TensorKey> keys;
  keys.reserve(by_position.size());
  for (auto& [position, key] : by_position) keys.push_back(std::move(key));
  return keys;
}

DType ParityTrial::dtype() const {
  DType narrowest = DType::f64;
  for (const auto& [name, value] : whole.values) {
    if (mentions(name, "/1/initial/") && value.view && is_floating(value.view->dtype) &&
        format_of(value.view->dtype).fraction_bits < format_of(narrowest).fraction_bits)
      narrowest = value.view->dtype;
  }
  return narrowest;
}

bool ParityTrial::uses_mixed_precision() const {
  return !has_16_bits(dtype()) && (ranks.at(0).account.asks_for_16_bits || has_16_bit_values(ranks));
}

Measurer::Measurer(const ParityTrial& trial)
    : trial_(trial), dtype_(trial.dtype()), computes_in_16_bits_(has_16_bit_values(trial.ranks)) {}

std::optional<Numbers> Measurer::whole(const TensorKey& key) const {
  const auto found = trial_.whole.values.find(reported_name(key));
  return found == trial_.whole.values.end() ? std::nullopt : numbers_in(found->second);
}

std::pair<Measure, Alignment> Measurer::measure(const TensorKey& key) {
  Measure measure{key};
  const std::optional<Numbers> right = whole(key);
  if (!right) return {measure, {}};
  const bool is_parameters = key.kind == "gradient" || key.kind == "parameter";
  const bool is_mixed = trial_.floors_in_16_bits && (computes_in_16_bits_ || is_parameters || key.step > 1);
  const DType rounded_to = is_mixed && key.kind != "parameter" ? DType::bf16 : dtype_;
  measure.is_in_16_bits = is_mixed || has_16_bits(dtype_);
  measure.elements = right->values.size();
  measure.size = norm_of(right->values);
  measure.floor = std::max({floor_in(trial_.whole.account.floors, key),
                            is_mixed ? floor_in(*trial_.floors_in_16_bits, key) : 0,
                            is_floating(right->dtype) ? roundoff_of(rounded_to) * measure.size : 0});

  const std::vector<Piece> pieces = pieces_of(trial_.ranks, reported_name(key));
  Alignment alignment = key.kind == "initial" ? align_initial(measure, pieces, *right)
                        : is_parameters       ? align_as_initial(key.name, pieces, *right)
                                              : align_activation(measure, pieces, *right);
  measure.is_matched = !alignment.empty();
  measure.error = error_of(alignment);
  if (is_parameters && trial_.whole.account.repeats) measure.disagreeing = disagreeing_replicas(alignment);
  return {std::move(measure), std::move(alignment)};
}

std::vector<Alignment> Measurer::alignments_by(const Placements& split, const std::vector<Piece>& pieces,
                                               const Numbers& whole) const {
  std::vector<Alignment> alignments = {align_by(split, pieces, whole, trial_.mesh)};
  for (const std::map<int, Indices>& selection : selections_) {
    Alignment other;
    for (std::size_t i = 0; i < pieces.size() && !whole.shape.empty(); ++i) {
      const auto features = selection.find(pieces[i].rank);
      Region region = alignments[0][i].region;
      if (features == selection.end() || features->second.size() != region.back().size() ||
          std::ranges::any_of(features->second, [&](std::int64_t at) { return at >= whole.shape.back(); }))
        break;
      region.back() = features->second;
      other.push_back(align(pieces[i], whole, std::move(region)));
    }
    if (other.size() == pieces.size()) alignments.push_back(std::move(other));
  }
  return alignments;
}

// A rank's loss is the mean over its own samples. So over a split batch the losses are averaged, and the
// gradient of an output is as many times too large as there are parts.
Alignment Measurer::align_activation(const Measure& measure, const std::vector<Piece>& pieces,
                                     const Numbers& whole) const {
  const Mesh& mesh = trial_.mesh;
  const bool is_gradient = measure.key.kind == "output gradient";
  const bool is_a_mean = !is_gradient && whole.values.size() == 1;
  Alignment best;
  for (const Placements& split : splits_that_fit(pieces, whole.shape, mesh)) {
    for (Alignment& alignment : alignments_by(split, pieces, whole)) {
      for (const int dim : is_gradient || is_a_mean ? trial_.ranks.at(0).account.data : std::vector<int>()) {
        if (!is_shard(split.at(dim))) alignment = summed_over(alignment, mesh, {dim}).value_or(Alignment());
        alignment = scaled(std::move(alignment), 1 / static_cast<double>(mesh.shape.at(dim)));
      }
      if (!alignment.empty() && (best.empty() || error_of(alignment) < error_of(best)))
        best = std::move(alignment);
    }
  }
  // Ranks that split the sequence each have a part of the loss. The gradients show whether that was minded.
  for (int dim = 0; is_a_mean && dim < std::ssize(mesh.shape) && error_of(best) > measure.allowed(); ++dim) {
    const Alignment sum = summed_over(best, mesh, {dim}).value_or(best);
    for (const Alignment& other : {sum, scaled(sum, 1 / static_cast<double>(mesh.shape[dim]))}) {
      if (!disagreeing_replicas(best).empty() && error_of(other) <= measure.allowed()) return other;
    }
  }
  return best;
}

Alignment Measurer::align_initial(const Measure& measure, const std::vector<Piece>& pieces,
                                  const Numbers& whole) {
  const auto is_as_large = [&](const Piece& piece) { return piece.outer == whole.shape; };
  Alignment as_placed;
  if (std::ranges::all_of(pieces, is_as_large)) {
    for (const Piece& piece : pieces) as_placed.push_back(align(piece, whole, piece.region));
    if (error_of(as_placed) <= measure.allowed()) {
      regions_[measure.key.name] = {};
      return as_placed;
    }
  }
  Alignment by_values;
  // Equal slices make a search by values ambiguous, so the usual splits come first.
  for (const Placements& split : splits_that_fit(pieces, whole.shape, trial_.mesh)) {
    Alignment alignment = align_by(split, pieces, whole, trial_.mesh);
    if (error_of(alignment) <= measure.allowed())
      by_values = std::move(alignment);
    else if (as_placed.empty())
      as_placed = std::move(alignment);
  }
  const bool is_usual = !by_values.empty();
  for (std::size_t i = by_values.size(); i < pieces.size(); ++i) {
    std::optional<Region> region = region_by_values(pieces[i], whole);
    if (!region) return as_placed;
    by_values.push_back(align(pieces[i], whole, std::move(*region)));
  }
  for (const AlignedPiece& piece : by_values) regions_[measure.key.name][piece.rank] = piece.region;
  for (std::size_t dim = 0; !is_usual && dim < whole.shape.size(); ++dim) {
    std::map<int, Indices> selection;
    for (const AlignedPiece& piece : by_values) selection[piece.rank] = piece.region[dim];
    selections_.insert(std::move(selection));
  }
  return by_values;
}

Alignment Measurer::align_as_initial(const std::string& name, const std::vector<Piece>& pieces,
                                     const Numbers& whole) const {
  const auto found = regions_.find(name);
  Alignment alignment;
  for (std::size_t i = 0; found != regions_.end() && i < pieces.size(); ++i) {
    const Piece& piece = pieces[i];
    const auto region = found->second.find(piece.rank);
    const bool is_as_placed = region == found->second.end();
    if (is_as_placed ? piece.outer != whole.shape : shape_of(region->second) != piece.held.shape) return {};
    alignment.push_back(align(piece, whole, is_as_placed ? piece.region : region->second));
  }
  return alignment;
}

}  // namespace rankdiff
