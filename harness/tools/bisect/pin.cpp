#include "harness/tools/bisect/pin.h"

#include <algorithm>

#include "cases/model/version.h"

namespace rankdiff {

std::string pin_round(const Boundaries& found, const Strings& versions) {
  constexpr std::size_t kMostExcluded = 4;
  std::vector<VersionOrder> orders;
  for (const std::string& version : versions) {
    if (!version.empty()) orders.push_back(order_of_version(version));
  }
  if (std::adjacent_find(orders.begin(), orders.end(), std::greater_equal<>()) != orders.end()) return "";

  if (!found.last_good) return found.fixed ? ">=" + versions[*found.fixed] : "";
  const std::size_t first = *found.last_good + 1;
  if (!found.fixed)
    return versions[first].empty() ? "<=" + versions[*found.last_good] : "<" + versions[first];
  if (*found.fixed - first > kMostExcluded) return ">=" + versions[*found.fixed];
  Strings excluded;
  for (std::size_t index = first; index < *found.fixed; ++index) {
    if (!versions[index].empty()) excluded.push_back("!=" + versions[index]);
  }
  return join(excluded, ",");
}

}  // namespace rankdiff
