// Regression analysis: what changed between two builds, case by case.
#pragma once

#include "reports/analysis/grouping.h"
#include "reports/store/run.h"

namespace rankdiff {

// Fills in the findings and what was not run. Each build is compared with the usable one before it, and the
// first with the last build of `baseline`, if there is one.
// Returns the results that further trials could tell more about, the most urgent first. Once their
// investigations are in the run, analysing it again gives fewer and smaller findings.
std::vector<Lead> analyse(Run& run, const Run* baseline, const Knowledge& knowledge);

// The run with only its last build, which then gates.
Run last_build_of(Run run);

}  // namespace rankdiff
