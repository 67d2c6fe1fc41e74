// Finds where a row of builds turns bad, and where it turns good again, trying as few as it can.
#pragma once

#include <cstddef>
#include <functional>
#include <optional>

namespace rankdiff {

enum class Health { good, bad, untested };

// Builds strictly between `last_good` and `first_bad` could not be tested; so too between `last_bad` and
// `fixed`.
struct Boundaries {
  bool tested_any = false;
  std::optional<std::size_t> last_good;
  std::optional<std::size_t> first_bad;
  std::optional<std::size_t> last_bad;
  std::optional<std::size_t> fixed;
  std::size_t newest_tested = 0;
};

// `test` is asked at most once about each of the builds 0 to count - 1, which go from old to new.
Boundaries find_boundaries(std::size_t count, const std::function<Health(std::size_t)>& test);

}  // namespace rankdiff
