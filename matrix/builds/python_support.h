// Which Pythons a build can be installed with. The source is asked once, and its answers are kept in a
// folder.
#pragma once

#include <optional>

#include "matrix/builds/installers.h"

namespace rankdiff {

class PythonSupport {
 public:
  // `resolve` throws RunError for a spec that cannot be installed.
  PythonSupport(BuildSpec spec, fs::path answers, std::function<Resolution(const BuildSpec&)> resolve);

  // The one that it gets by itself. Empty if the source does not answer.
  std::string preferred();

  // Whether it resolves with this Python, and to the same versions: "torch" must not become an older release.
  bool supports(const std::string& python);

 private:
  std::optional<Resolution> resolved_with(const std::string& python);

  BuildSpec spec_;
  fs::path answers_;
  std::function<Resolution(const BuildSpec&)> resolve_;
  std::map<std::string, std::optional<Resolution>> resolutions_;
};

}  // namespace rankdiff
