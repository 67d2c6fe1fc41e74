#include "harness/judge/parity/mistakes.h"

#include <fmt/core.h>

#include <cmath>
#include <numeric>

namespace rankdiff {
namespace {

constexpr std::size_t kElementsThatShowAPattern = 16;

double dot(const std::vector<double>& one, const std::vector<double>& other) {
  return std::inner_product(one.begin(), one.end(), other.begin(), 0.0);
}

// Some dimensions of the mesh, taken together.
struct RankSet {
  std::vector<int> dims;
  std::int64_t size = 1;
  std::string name;
};

class Mistakes {
 public:
  explicit Mistakes(const WrongTensor& wrong)
      : wrong_(wrong), pieces_(wrong.alignment), error_(error_of(pieces_)) {
    for (int dim = 0; dim < std::ssize(wrong.mesh.shape); ++dim) {
      if (wrong.mesh.shape[dim] == 1) continue;
      const std::string name =
          wrong.mesh_names.empty() ? fmt::format("mesh dimension {}", dim) : wrong.mesh_names.at(dim);
      for (RankSet set : std::vector(sets_)) {
        set.dims.push_back(dim);
        sets_.push_back({set.dims, set.size * wrong.mesh.shape[dim], set.name + " and " + name});
      }
      sets_.push_back({{dim}, wrong.mesh.shape[dim], name});
    }
    std::ranges::stable_sort(sets_, {}, [](const RankSet& set) { return set.dims.size(); });
  }

  [[nodiscard]] std::string first_that_fits() const {
    if (std::isinf(error_)) return "NaNs or infinities where the whole model has numbers";
    for (const auto mistake : {&Mistakes::zeros, &Mistakes::factor, &Mistakes::missing_reduction,
                               &Mistakes::bias, &Mistakes::other_order, &Mistakes::rounding}) {
      if (std::string words = (this->*mistake)(); !words.empty()) return words;
    }
    return "";
  }

 private:
  // An error that is only just too large must not fit by chance.
  [[nodiscard]] bool explains(const Alignment& mended) const {
    return error_of(mended) <= std::min(wrong_.allowed, error_ / 3);
  }

  [[nodiscard]] double total(std::vector<double> AlignedPiece::*one,
                             std::vector<double> AlignedPiece::*other) const {
    double sum = 0;
    for (const AlignedPiece& piece : pieces_) sum += dot(piece.*one, piece.*other);
    return sum;
  }

  [[nodiscard]] bool has_many_elements() const {
    return std::ranges::any_of(
        pieces_, [](const AlignedPiece& piece) { return piece.actual.size() >= kElementsThatShowAPattern; });
  }

  [[nodiscard]] std::string zeros() const {
    if (total(&AlignedPiece::actual, &AlignedPiece::actual) == 0)
      return "it is zero or absent, as after a step that autograd does not see, or for a frozen parameter";
    return total(&AlignedPiece::expected, &AlignedPiece::expected) == 0 ? "the whole model has none, or zeros"
                                                                        : "";
  }

  [[nodiscard]] std::string factor() const {
    for (const bool is_too_large : {true, false}) {
      Strings names;
      std::int64_t size = 0;
      for (const RankSet& set : sets_) {
        const auto number = static_cast<double>(set.size);
        if (!explains(scaled(pieces_, is_too_large ? 1 / number : number))) continue;
        names.push_back(set.name);
        size = set.size;
      }
      if (!names.empty())
        return fmt::format("a factor of {}{}, the size of {}: {}", is_too_large ? "" : "1/", size,
                           join(names, " or "),
                           is_too_large ? "a sum in place of a mean, or one reduction too many"
                                        : "a mean in place of a sum, or one division too many");
    }
    Alignment mended;
    Strings factors;
    for (const AlignedPiece& piece : pieces_) {
      const double best = dot(piece.actual, piece.expected) / dot(piece.expected, piece.expected);
      if (!std::isnormal(best)) return "";
      mended.push_back(scaled({piece}, 1 / best)[0]);
      add_once(factors, fmt::format("{:.4g}", best));
    }
    if (!has_many_elements() || !explains(mended)) return "";
    return factors.size() == 1 ? "a factor of " + factors[0]
                               : "a factor that depends on the rank: " + join(factors, ", ");
  }

  [[nodiscard]] std::string missing_reduction() const {
    for (const RankSet& set : sets_) {
      const std::optional<Alignment> sum = summed_over(pieces_, wrong_.mesh, set.dims);
      if (!sum) continue;
      const bool is_sum = explains(*sum);
      if (is_sum || explains(scaled(*sum, 1 / static_cast<double>(set.size))))
        return fmt::format("a missing reduction: the {} over {} would be right", is_sum ? "sum" : "mean",
                           set.name);
    }
    return "";
  }

  [[nodiscard]] std::string bias() const {
    if (!wrong_.bias) return "";
    const std::vector<double>& added = wrong_.bias->values;
    const auto fits_with = [&](std::int64_t times) {
      Alignment mended = pieces_;
      for (AlignedPiece& piece : mended) {
        for (std::size_t i = 0; !piece.region.empty() && i < piece.actual.size(); ++i) {
          const auto column = static_cast<std::size_t>(piece.region.back()[i % piece.region.back().size()]);
          if (column < added.size()) piece.actual[i] -= static_cast<double>(times - 1) * added[column];
        }
      }
      return explains(mended);
    };
    for (const RankSet& set : sets_) {
      if (fits_with(set.size))
        return fmt::format("a bias that is added on every rank of {}, before the sum", set.name);
    }
    return fits_with(0) ? "a bias that is left out" : "";
  }

  [[nodiscard]] std::string other_order() const {
    std::map<Region, const AlignedPiece*> distinct;
    for (const AlignedPiece& piece : pieces_) {
      const AlignedPiece*& worst = distinct.emplace(piece.region, &piece).first->second;
      if (error_of(piece) > error_of(*worst)) worst = &piece;
    }
    AlignedPiece all;
    for (const auto& [region, piece] : distinct) {
      all.actual.insert(all.actual.end(), piece->actual.begin(), piece->actual.end());
      all.expected.insert(all.expected.end(), piece->expected.begin(), piece->expected.end());
    }
    if (std::ranges::any_of(all.actual, [](double number) { return std::isnan(number); })) return "";
    std::ranges::sort(all.actual);
    std::ranges::sort(all.expected);
    // Any two large samples of one distribution are close once they are sorted.
    return has_many_elements() && error_of(all) <= std::min(wrong_.allowed, error_ / 1000)
               ? "the right values in another order, as after a split or a gather along the wrong dimension"
               : "";
  }

  [[nodiscard]] std::string rounding() const {
    for (const DType narrow : {DType::bf16, DType::f16}) {
      const auto are_narrow = [&](std::vector<double> AlignedPiece::*side) {
        return std::ranges::all_of(pieces_, [&](const AlignedPiece& piece) {
          return std::ranges::all_of(piece.*side,
                                     [&](double x) { return decode(narrow, encode(narrow, x)) == x; });
        });
      };
      if (has_many_elements() && are_narrow(&AlignedPiece::actual) && !are_narrow(&AlignedPiece::expected) &&
          error_ * error_ < 1e-3 * total(&AlignedPiece::expected, &AlignedPiece::expected) &&
          wrong_.allowed * 10 < error_)
        return fmt::format("it was rounded to {} on the way", format_of(narrow).name);
    }
    return "";
  }

  const WrongTensor& wrong_;
  const Alignment& pieces_;
  double error_;
  std::vector<RankSet> sets_;
};

}  // namespace

std::string mistake_behind(const WrongTensor& wrong) { return Mistakes(wrong).first_that_fits(); }

}  // namespace rankdiff
