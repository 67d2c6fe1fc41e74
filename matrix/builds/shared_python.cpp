#include "matrix/builds/shared_python.h"

#include <algorithm>

namespace rankdiff {

std::string choose_shared_python(const std::vector<PythonChoices>& builds) {
  const auto suits = [](const PythonChoices& build, const std::string& python) {
    return contains(build.installed, python) || (!build.is_fixed && build.supports(python));
  };
  const auto suits_all = [&](const std::string& python) {
    const auto allows = [&](const PythonChoices& build) { return !build.is_fixed || suits(build, python); };
    return std::ranges::all_of(builds, allows) &&
           std::ranges::all_of(builds, [&](const PythonChoices& build) { return suits(build, python); });
  };

  Strings candidates;
  for (const PythonChoices& build : builds)
    candidates.insert(candidates.end(), build.installed.begin(), build.installed.end());
  const auto merit = [&](const std::string& python) {
    std::pair<int, int> fixed_and_installed;
    for (const PythonChoices& build : builds) {
      if (contains(build.installed, python))
        ++(build.is_fixed ? fixed_and_installed.first : fixed_and_installed.second);
    }
    return fixed_and_installed;
  };
  std::stable_sort(candidates.begin(), candidates.end(),
                   [&](const std::string& a, const std::string& b) { return merit(a) > merit(b); });
  if (const auto found = std::ranges::find_if(candidates, suits_all); found != candidates.end())
    return *found;

  for (const PythonChoices& build : builds) {
    if (build.installed.empty()) candidates.push_back(build.preferred());
  }
  std::erase(candidates, "");
  if (candidates.empty()) return "";
  if (const auto found = std::ranges::find_if(candidates, suits_all); found != candidates.end())
    return *found;

  // Each build may prefer a version that another lacks, while both have an older one.
  constexpr std::int64_t kOldestMinor = 9;
  std::int64_t minor = 0;
  for (const std::string& python : candidates)
    minor = std::max(minor, parse_integer(python.substr(2)).value_or(0));
  for (; minor >= kOldestMinor; --minor) {
    if (std::string python = "3." + std::to_string(minor); suits_all(python)) return python;
  }
  return std::ranges::max(candidates, {}, [&](const std::string& python) {
    return std::ranges::count_if(builds, [&](const PythonChoices& build) { return suits(build, python); });
  });
}

}  // namespace rankdiff
