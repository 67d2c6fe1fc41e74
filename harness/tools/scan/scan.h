// Runs the source scan, which is Python, and turns its answer into cells and findings.
#pragma once

#include "matrix/builds/variables.h"
#include "reports/store/run.h"

namespace rankdiff {

// Throws UsageError for a path that is not there. Only a build can tell whether a package is.
void check_scannable(const Strings& sources);

class ScanAnswer {
 public:
  // `pythons` are the builds' interpreters, oldest first; an empty one stands for a build that is not there.
  // Each is given its own `variables`.
  // Throws UsageError if only some of the paths hold anything to scan, and RunError if no interpreter can run
  // the scan.
  ScanAnswer(const Strings& paths, const Strings& pythons, const std::vector<Variables>& variables);

  // One for each interpreter, without a label.
  [[nodiscard]] const std::vector<Build>& builds() const { return builds_; }

  // Adds a cell for each build, after its other cells. `builds` are those above, labelled.
  void add_to(Run& run, const std::vector<Build>& builds) const;

 private:
  std::string json_;
  std::vector<std::size_t> asked_;  // which builds the answer's indices mean
  std::vector<Build> builds_;
};

}  // namespace rankdiff
