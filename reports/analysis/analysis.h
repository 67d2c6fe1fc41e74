// From a run's results to its findings.
#pragma once

#include "reports/analysis/earlier_builds.h"
#include "reports/analysis/grouping.h"

namespace rankdiff {

// Fills in the findings, and what was not checked.
// Returns the results that further trials could tell more about, the most urgent first. Once their
// investigations are in the run, analysing it again gives fewer and smaller findings.
std::vector<Representative> analyse(Run& run, const Baseline& baseline, const ReportContext& context);

}  // namespace rankdiff
