// A regression says that the framework did it, and its script must show that.
#pragma once

#include "harness/session/start.h"
#include "reports/store/run.h"

namespace rankdiff {

// Runs the script of each regression on its build and, where the run has it, on the build that it regressed
// from, and records in the finding what they did. `builds` follow `run.builds()`, and are empty where no
// script can be run.
void confirm_regressions(Run& run, const fs::path& run_folder, const std::vector<Provided>& builds,
                         const Config& config);

}  // namespace rankdiff
