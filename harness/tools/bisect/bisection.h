// Runs cases on as few of a row of builds as it takes, and prints where they break.
#pragma once

#include "cases/core/suite.h"
#include "harness/tools/bisect/candidates.h"
#include "reports/store/verdict.h"

namespace rankdiff {

// Builds are installed with `python` if they support it. Throws RunError if no build could be tested.
ExitCode bisect(const Config& config, std::vector<Case> cases, std::vector<Candidate> candidates,
                const std::string& python, const BuildCache& cache, bool suggests_pin);

}  // namespace rankdiff
