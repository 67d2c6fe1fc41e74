// Runs tasks as Slurm job arrays, one for each backend and world size, since each needs other resources.
#pragma once

#include "harness/session/slurm/task.h"
#include "matrix/config/config.h"

namespace rankdiff {

// Returns once each task has finished, or has ended unfinished three times. `arguments` is the command line
// without the program. On Ctrl-C or an error, it cancels its jobs before it throws Interrupted or RunError.
void run_arrays(const std::vector<Task>& tasks, const Config& config, const Strings& arguments,
                std::size_t results_due);

}  // namespace rankdiff
