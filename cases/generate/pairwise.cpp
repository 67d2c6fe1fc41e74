#include "cases/generate/pairwise.h"

#include <algorithm>
#include <numeric>

namespace rankdiff {
namespace {

// One value of one factor.
struct Level {
  std::size_t factor = 0;
  std::size_t value = 0;
  std::uint64_t hazard = 0;  // for an isolated value, the bit of the factor that it belongs with
};

class PairTable {
 public:
  // If `anchor` names a factor, only its pairs are wanted, and the rest of each case stays as plain as it
  // can.
  explicit PairTable(const Space& space, const std::string& anchor = "")
      : space_(space), stays_plain_(!anchor.empty()) {
    for (std::size_t index = 0; index < space.factors.size(); ++index) {
      const Factor& factor = space.factors[index];
      const auto family = std::ranges::find(
          space.factors, factor.refines.empty() ? factor.name : factor.refines, &Factor::name);
      first_level_.push_back(levels_.size());
      for (std::size_t value = 0; value < factor.values.size(); ++value) {
        const bool isolated = contains(factor.isolated, factor.values[value]) ||
                              (stays_plain_ && contains(factor.degenerate, factor.values[value]));
        levels_.push_back(
            {index, value, isolated ? std::uint64_t{1} << (family - space.factors.begin()) : 0});
      }
    }
    covered_.resize(levels_.size() * levels_.size());
    std::vector<bool> possible;
    for (std::size_t level = 0; level < levels_.size(); ++level)
      possible.push_back(find(level, level).has_value());
    for (std::size_t a = 0; a < levels_.size(); ++a) {
      for (std::size_t b = a; b < levels_.size(); ++b) {
        const Factor& earlier = space.factors[levels_[a].factor];
        const Factor& later = space.factors[levels_[b].factor];
        const bool wanted = anchor.empty() || earlier.name == anchor || later.name == anchor;
        covered_[slot(a, b)] = !possible[a] || !possible[b] || !wanted || !are_paired(earlier, later);
      }
    }
  }

  void add(const Picks& picks) {
    std::uint64_t hazards = 0;
    for (std::size_t i = 0; i < picks.values.size(); ++i) hazards |= levels_[picked(picks, i)].hazard;
    for (std::size_t i = 0; i < picks.values.size(); ++i) {
      for (std::size_t j = i + 1; j < picks.values.size(); ++j) {
        if (is_new(picked(picks, i), picked(picks, j), hazards))
          covered_[slot(picked(picks, i), picked(picks, j))] = true;
      }
    }
  }

  // With `one_by_one`, a case is as plain as its pair allows.
  void complete(const Visit& visit, bool one_by_one = false) {
    one_by_one_ = one_by_one;
    for (std::size_t a = 0; a < levels_.size(); ++a) {
      for (std::size_t b = a + 1; b < levels_.size(); ++b) {
        if (covered_[slot(a, b)]) continue;
        if (const std::optional<Picks> point = find(a, b)) {
          add(*point);
          visit(*point);
        }
        covered_[slot(a, b)] = true;
      }
    }
  }

 private:
  std::optional<Picks> find(std::size_t a, std::size_t b) {
    return search(space_,
                  [&](const Picks& picks, std::size_t factor) { return ranked(picks, factor, a, b); });
  }

  [[nodiscard]] std::size_t picked(const Picks& picks, std::size_t factor) const {
    return first_level_[factor] + picks.values[factor];
  }

  [[nodiscard]] std::size_t slot(std::size_t a, std::size_t b) const {
    return std::min(a, b) * levels_.size() + std::max(a, b);
  }

  [[nodiscard]] bool is_new(std::size_t a, std::size_t b, std::uint64_t hazards) const {
    return !covered_[slot(a, b)] && (hazards & ~(levels_[a].hazard | levels_[b].hazard)) == 0;
  }

  // A factor's values, given that levels a and b must occur: those that make the most new pairs come first.
  std::vector<std::size_t> ranked(const Picks& picks, std::size_t factor, std::size_t a, std::size_t b) {
    for (const std::size_t pinned : {a, b}) {
      if (levels_[pinned].factor == factor) return {levels_[pinned].value};
    }
    std::vector<std::size_t> order(space_.factors[factor].values.size());
    std::iota(order.begin(), order.end(), std::size_t{0});
    if (one_by_one_) return order;
    const std::uint64_t hazards = levels_[a].hazard | levels_[b].hazard;
    std::vector<std::size_t> partners = {a, b};
    for (std::size_t earlier = 0; earlier < factor; ++earlier) partners.push_back(picked(picks, earlier));

    std::vector<std::int64_t> scores;
    for (std::size_t value = 0; value < space_.factors[factor].values.size(); ++value) {
      const std::size_t level = first_level_[factor] + value;
      const auto gain =
          std::ranges::count_if(partners, [&](std::size_t other) { return is_new(level, other, hazards); });
      scores.push_back((levels_[level].hazard & ~hazards) != 0
                           ? -1
                           : gain * 1024 + (stays_plain_ ? 0 : random_.below(1024)));
    }
    std::ranges::stable_sort(order, [&](std::size_t x, std::size_t y) { return scores[x] > scores[y]; });
    return order;
  }

  const Space& space_;
  bool stays_plain_;
  bool one_by_one_ = false;
  std::vector<Level> levels_;
  std::vector<std::size_t> first_level_;
  std::vector<bool> covered_;
  Random random_{0};
};

bool is_in(const Space& space, const Picks& picks) {
  for (std::size_t i = 0; i < space.factors.size(); ++i) {
    if (!space.factors[i].allows(picks, space.factors[i].values[picks.values[i]])) return false;
  }
  return true;
}

}  // namespace

bool are_paired(const Factor& earlier, const Factor& later) {
  const auto is_later_part = [](const Factor& factor) {
    return factor.name.find('.') != std::string::npos && !factor.name.ends_with(".0");
  };
  if (earlier.name == later.name || is_later_part(earlier)) return false;
  return !is_later_part(later) ||
         (later.name.ends_with(".1") && earlier.name == later.name.substr(0, later.name.size() - 1) + "0");
}

void cover_pairs(const Space& space, std::vector<Picks> known, const Visit& visit) {
  if (space.factors.size() == 1) {
    cross(space, {space.factors[0].name}, visit);
    return;
  }
  // A part of the space has the same factors and values.
  const Visit keep = [&](const Picks& found) {
    Picks& picks = known.emplace_back(space);
    picks.values = found.values;
    visit(picks);
  };
  const auto& [outer, inner] = space.function;
  for (const Factor& factor : space.factors) {
    for (const std::string& value : factor.name == outer ? factor.values : Strings{}) {
      Space part = space;
      narrow(part.factors, outer, [&](const Picks&, std::string_view other) { return other == value; });
      PairTable coverage(part, inner);
      for (const Picks& picks : known) {
        if (picks[outer] == value) coverage.add(picks);
      }
      coverage.complete(keep);
    }
  }
  const auto cover = [&](const Space& part, bool one_by_one) {
    PairTable coverage(part);
    for (const Picks& picks : known) {
      if (is_in(part, picks)) coverage.add(picks);
    }
    coverage.complete(keep, one_by_one);
  };
  const Space paired = without(space, space.unpaired);
  cover(without(paired, space.fragile), false);
  if (!space.fragile.empty()) cover(paired, true);
}

}  // namespace rankdiff
