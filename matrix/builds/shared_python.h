// Chooses one Python for several builds, so that a difference between them is the framework's.
#pragma once

#include <functional>

#include "cases/model/text.h"

namespace rankdiff {

// What one build can do. Versions are written as "3.12".
struct PythonChoices {
  bool is_fixed = false;
  Strings installed;  // those that it has without a download
  // These two may ask the network. `preferred` is empty if the build cannot be had at all.
  std::function<std::string()> preferred;
  std::function<bool(const std::string&)> supports;
};

// A version that suits all builds, or else the one that suits most. Among equals, that of a fixed build comes
// first, and then the one that needs the fewest installs. Empty if no build can be had.
std::string choose_shared_python(const std::vector<PythonChoices>& builds);

}  // namespace rankdiff
