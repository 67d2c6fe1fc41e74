#include "cases/generate/search.h"

#include <algorithm>
#include <bit>
#include <map>
#include <numeric>
#include <set>
#include <stdexcept>

namespace rankdiff {
namespace {

// A set of factors, one bit each.
using Factors = std::uint64_t;

// A depth-first search that learns from its dead ends, without which proving a pair impossible takes hours.
class Search {
 public:
  Search(const Space& space, const Preference& preference)
      : space_(space), preference_(preference), picks_(space), dead_ends_(space.factors.size()) {}

  std::optional<Picks> run() && {
    return conflicts_from(0) ? std::nullopt : std::optional(std::move(picks_));
  }

 private:
  // On failure, the earlier factors that had a part in it. Changing any other cannot help.
  std::optional<Factors> conflicts_from(std::size_t factor) {
    if (factor == space_.factors.size()) return std::nullopt;
    const Factors own = Factors{1} << factor;
    Factors conflicts = 0;
    for (const std::size_t value : preference_(picks_, factor)) {
      const std::optional<Factors> later = conflicts_with(factor, value);
      if (!later || (*later & own) == 0) return later;
      conflicts |= *later & ~own;
    }
    if (conflicts != 0) dead_ends_[std::bit_width(conflicts) - 1][conflicts].insert(values_of(conflicts));
    return conflicts;
  }

  std::optional<Factors> conflicts_with(std::size_t factor, std::size_t value) {
    picks_.values[factor] = value;
    picks_.looked_at = Factors{1} << factor;
    if (!space_.factors[factor].allows(picks_, space_.factors[factor].values[value])) return picks_.looked_at;
    for (const auto& [culprits, seen] : dead_ends_[factor]) {
      if (seen.contains(values_of(culprits))) return culprits;
    }
    return conflicts_from(factor + 1);
  }

  [[nodiscard]] std::vector<std::size_t> values_of(Factors factors) const {
    std::vector<std::size_t> values;
    for (; factors != 0; factors &= factors - 1) values.push_back(picks_.values[std::countr_zero(factors)]);
    return values;
  }

  const Space& space_;
  const Preference& preference_;
  Picks picks_;
  std::vector<std::map<Factors, std::set<std::vector<std::size_t>>>> dead_ends_;  // by their last factor
};

// For each factor, the values that a crossing runs through; none for a factor that it does not name.
std::vector<Strings> crossed_values(const Space& space, const Crossing& crossing) {
  std::vector<Strings> crossed(space.factors.size());
  for (const std::string& term : crossing) {
    const Strings sides = split(term, '=');
    bool found = false;
    for (std::size_t i = 0; i < crossed.size(); ++i) {
      const Factor& factor = space.factors[i];
      if (factor.name != sides[0] && !factor.name.starts_with(sides[0] + ".")) continue;
      found = true;
      crossed[i] = sides.size() == 1 ? factor.values : split(sides[1], '|');
      // The later parts of a list are omitted where the mesh has no dimension for them.
      if (factor.name != sides[0] && !factor.name.ends_with(".0")) crossed[i].emplace_back(kOmitted);
    }
    if (!found) throw std::logic_error("a crossing names the unknown factor " + term);
  }
  return crossed;
}

void cross_from(std::size_t factor, const Space& space, const std::vector<Strings>& crossed, Picks& picks,
                const Visit& visit) {
  if (factor == space.factors.size()) return visit(picks);
  const Strings& values = space.factors[factor].values;
  for (std::size_t value = 0; value < values.size(); ++value) {
    if (!crossed[factor].empty() && !contains(crossed[factor], values[value])) continue;
    if (!space.factors[factor].allows(picks, values[value])) continue;
    picks.values[factor] = value;
    cross_from(factor + 1, space, crossed, picks, visit);
    if (crossed[factor].empty()) return;
  }
}

}  // namespace

std::optional<Picks> search(const Space& space, const Preference& preference) {
  return Search(space, preference).run();
}

void cross(const Space& space, const Crossing& crossing, const Visit& visit) {
  Picks picks(space);
  cross_from(0, space, crossed_values(space, crossing), picks, visit);
}

std::optional<Picks> sample(const Space& space, Random& random) {
  return search(space, [&](const Picks&, std::size_t index) {
    const Factor& factor = space.factors[index];
    std::vector<std::size_t> order(factor.values.size());
    std::iota(order.begin(), order.end(), std::size_t{0});
    const std::int64_t first =
        random.one_in(std::ssize(order) > 6 ? 8 : 3) ? 1 : 0;  // keeps the plainest in front
    for (std::int64_t i = first; i < std::ssize(order); ++i)
      std::swap(order[i], order[i + random.below(std::ssize(order) - i)]);
    if (factor.refines.empty() && !random.one_in(12)) {
      std::stable_partition(order.begin(), order.end(), [&](std::size_t value) {
        return !contains(factor.isolated, factor.values[value]);
      });
    }
    return order;
  });
}

}  // namespace rankdiff
