// Says which layer is at fault, where a run has the same cases through several drivers.
#pragma once

#include "reports/analysis/grouping.h"

namespace rankdiff {

// `groups` are those of one build, each of one driver. A group that shows, at a lower layer, the cause of
// another is merged into that one.
void name_layers(std::vector<Group>& groups, const Run& run, const ReportContext& context);

}  // namespace rankdiff
