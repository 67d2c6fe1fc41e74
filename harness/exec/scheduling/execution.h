// Runs a selection in the cells of a run: the leading cases first, and then one cell after another.
#pragma once

#include "harness/exec/scheduling/case_runner.h"
#include "harness/exec/scheduling/herald.h"
#include "reports/store/store.h"

namespace rankdiff {

// How many groups of ranks work on a cell side by side.
struct Jobs {
  int on_cpus = 1;
  int on_one_gpu = 1;

  // Groups that span several GPUs would wait for each other's turns on each of them.
  [[nodiscard]] int in(const Cell& cell) const {
    if (!cell.on_gpu()) return on_cpus;
    return cell.world == 1 || !cell.sharing.empty() ? on_one_gpu : 1;
  }
};

class Execution {
 public:
  Execution(const Selection& selection, const std::vector<Coverage>& drivers, Jobs jobs);

  // The world sizes at which the driver has cases.
  [[nodiscard]] std::vector<int> worlds_of(const std::string& driver) const;

  [[nodiscard]] std::size_t count_for(const Cell& cell) const;

  // Adds the results that the run lacks.  Throws Interrupted.
  void run(Run& run, const Contexts& contexts, RunWriter& writer, Herald& herald) const;

 private:
  const Selection& selection_;
  Jobs jobs_;
  std::map<std::string, std::map<int, std::size_t>> counts_;  // by driver and world size
};

}  // namespace rankdiff
