// Builds, and the cells of the matrix: one build, driver, backend and world size each.
#pragma once

#include <map>
#include <string>

namespace rankdiff {

struct Build {
  std::string label;  // unique within a run
  std::string version;
  std::string commit;
  std::string python_version;
  bool gates = false;                           // whether its results decide the exit code
  std::string problem;                          // why it could not be used, if so
  std::map<std::string, std::string> packages;  // the versions of what it has beside the framework

  // "2.14.1", "2.14.1 with torchao 0.18.0"
  [[nodiscard]] std::string versions() const {
    std::string text = version;
    for (const auto& [name, number] : packages) text.append(" with ").append(name).append(" ").append(number);
    return text;
  }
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
