// Builds, and the cells of the matrix: one build, driver, backend and world size each.
#pragma once

#include <string>

namespace rankdiff {

struct Build {
  std::string label;  // unique within a run
  std::string version;
  std::string commit;
  std::string python_version;
  bool gates = false;   // whether its results decide the exit code
  std::string problem;  // why it could not be used, if so
};

struct Cell {
  Build build;
  std::string driver;
  std::string backend;
  int world = 1;
  bool required = true;  // whether skipping it leaves requested work undone
  std::string skip_reason;

  // What results are paired by, together with the case.
  [[nodiscard]] std::string setting() const { return driver + "/" + backend + "/w" + std::to_string(world); }
  [[nodiscard]] std::string id() const { return build.label + "/" + setting(); }
};

}  // namespace rankdiff
