// After a run: shrinks each representative on its real build, and finds out how it repeats.
#pragma once

#include "harness/exec/scheduling/case_runner.h"
#include "reports/analysis/grouping.h"

namespace rankdiff {

// Starts no new trial after `seconds`. A representative that there is no time for, whose build has died, or
// that Ctrl-C cuts short gets no investigation.
std::vector<Investigation> investigate(const std::vector<Representative>& representatives, const Run& run,
                                       const Contexts& contexts, int jobs, double seconds);

}  // namespace rankdiff
