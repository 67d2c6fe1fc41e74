// Both sides of `rankdiff run --executor slurm`.
#pragma once

#include "harness/exec/scheduling/execution.h"
#include "harness/session/invocation.h"
#include "harness/session/start.h"

namespace rankdiff {

// If this process is a Slurm task of another, narrows the invocation to that task.
void become_task(Invocation& invocation);

// Has Slurm run the cells that are not skipped, in `folder`/tasks, and adds what came of it to the run, also
// before it throws Interrupted. A cell that still lacks results gets a reason to be skipped.
void run_on_slurm(Run& run, const Invocation& invocation, const std::vector<Provided>& builds,
                  const Selection& selection, const Execution& execution, const fs::path& folder);

}  // namespace rankdiff
