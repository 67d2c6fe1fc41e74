#include "cases/model/result.h"

#include <algorithm>

namespace rankdiff {

std::optional<Status> status_named(std::string_view name) {
  const auto* found = std::find(kStatusNames.begin(), kStatusNames.end(), name);
  if (found == kStatusNames.end()) return std::nullopt;
  return static_cast<Status>(found - kStatusNames.begin());
}

}  // namespace rankdiff
