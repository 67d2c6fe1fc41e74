// Runs a selection in the cells of a run, one cell after another.
#pragma once

#include "harness/exec/scheduling/case_runner.h"
#include "reports/store/store.h"

namespace rankdiff {

class Execution {
 public:
  Execution(const Selection& selection, const std::vector<Coverage>& drivers, int jobs);

  // The world sizes at which the driver has cases.
  [[nodiscard]] std::vector<int> worlds_of(const std::string& driver) const;

  [[nodiscard]] std::size_t count_for(const Cell& cell) const;

  // Adds the results that the run lacks.  Throws Interrupted.
  void run(Run& run, const Contexts& contexts, RunWriter& writer) const;

 private:
  const Selection& selection_;
  int jobs_;
  std::map<std::string, std::map<int, std::size_t>> counts_;  // by driver and world size
};

}  // namespace rankdiff
