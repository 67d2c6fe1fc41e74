#include "harness/triage/nearest.h"

#include <algorithm>

#include "cases/shrink/neighbours.h"
#include "reports/analysis/nearness.h"

namespace rankdiff {

std::vector<Case> nearest_neighbours(const Case& c, std::size_t most) {
  if (is_user_case(c.id())) return {};
  std::vector<Case> neighbours = simpler_neighbours(c);
  const KeyRoles roles = c.suite().roles();
  std::ranges::stable_sort(neighbours, {}, [&, own = parse_case_id(c.id())](const Case& other) {
    return distance_between(own, parse_case_id(other.id()), roles);
  });
  while (neighbours.size() > most) neighbours.pop_back();
  return neighbours;
}

}  // namespace rankdiff
