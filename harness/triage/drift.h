// Says what changed in each drift, by running its smallest case again on both builds.
#pragma once

#include "harness/exec/scheduling/case_runner.h"
#include "reports/store/run.h"

namespace rankdiff {

// Fills in `differences` where a finding has none, and an empty `diagnosis`, or else says in `detail` why
// not. Starts no new case after `seconds`.
void explain_drift(Run& run, const Contexts& contexts, double seconds);

}  // namespace rankdiff
