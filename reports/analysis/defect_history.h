// Follows each defect through the builds of a run: where it is, when it began, when it was fixed, and how to
// get round it.
#pragma once

#include "reports/analysis/context.h"
#include "reports/store/run.h"

namespace rankdiff {

// From the run's findings, the most harmful first. Empty unless the run has several builds.
std::vector<DefectHistory> defect_histories(const Run& run, const ReportContext& context);

}  // namespace rankdiff
