// What a run did not check. Nothing checked is not a pass.
#pragma once

#include "reports/analysis/earlier_builds.h"

namespace rankdiff {

// Fills in `not_run` for requested work that was left undone, and `caveats` for comparisons that say less
// than they seem to.
void note_unchecked(Run& run, const Baseline& baseline, const ReportContext& context);

// Whether some case ran in both, on a build of the baseline that gated.
bool shares_a_case(const Run& run, const Run& baseline);

}  // namespace rankdiff
