#include "cases/model/result.h"

#include <algorithm>

namespace rankdiff {

std::optional<Status> status_named(std::string_view name) {
  const auto* found = std::find(kStatusNames.begin(), kStatusNames.end(), name);
  if (found == kStatusNames.end()) return std::nullopt;
  return static_cast<Status>(found - kStatusNames.begin());
}

std::string first_change(const Result& before, const Result& after) {
  const auto [old, now] = std::ranges::mismatch(before.returned, after.returned);
  if (old == before.returned.end() || now == after.returned.end())
    return before.returned.size() == after.returned.size() ? "one of its later values differs"
                                                           : "it returns another number of values";
  const Strings was = split(*old, '\t');
  const Strings is = split(*now, '\t');
  return was[0] == is[0] ? was[0] + " was " + was.back() + ", and is " + is.back()
                         : "it returns " + is[0] + " in place of " + was[0];
}

}  // namespace rankdiff
