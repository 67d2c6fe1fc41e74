#include "cases/space/search.h"

#include <algorithm>
#include <numeric>
#include <stdexcept>

namespace rankdiff {
namespace {

// Backjumping: on failure, the earlier factors that had a part in it. Changing any other cannot help.
std::optional<std::uint64_t> conflicts_from(std::size_t factor, const Space& space, const Preference& preference,
                                            Picks& picks) {
  if (factor == space.factors.size()) return std::nullopt;
  const std::uint64_t own = std::uint64_t{1} << factor;
  std::uint64_t conflicts = 0;
  for (const std::size_t value : preference(picks, factor)) {
    picks.looked_at = 0;
    if (!space.factors[factor].allows(picks, space.factors[factor].values[value])) {
      conflicts |= picks.looked_at;
      continue;
    }
    picks.values[factor] = value;
    const std::optional<std::uint64_t> later = conflicts_from(factor + 1, space, preference, picks);
    if (!later || (*later & own) == 0) return later;
    conflicts |= *later & ~own;
  }
  return conflicts;
}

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
  Picks picks(space);
  if (conflicts_from(0, space, preference, picks)) return std::nullopt;
  return picks;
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
    const std::int64_t first = random.one_in(std::ssize(order) > 6 ? 8 : 3) ? 1 : 0;  // keeps the plainest in front
    for (std::int64_t i = first; i < std::ssize(order); ++i) std::swap(order[i], order[i + random.below(std::ssize(order) - i)]);
    if (factor.refines.empty() && !random.one_in(12)) {
      std::ranges::stable_partition(order, [&](std::size_t value) { return !contains(factor.isolated, factor.values[value]); });
    }
    return order;
  });
}

}  // namespace rankdiff
