// From a run's results to its findings.
#pragma once

#include "harness/exec/scheduling/case_runner.h"
#include "harness/session/known.h"
#include "reports/analysis/earlier_builds.h"
#include "reports/store/store.h"

namespace rankdiff {

// Finds the findings, and shrinks them on the builds, which are still up. Without any, it goes by the
// investigations and pictures that the run has taken in from its parts.
void conclude(Run& run, const Baseline& baseline, const Config& config, const DefectList& defects,
              const Contexts& contexts, const RunWriter& writer);

}  // namespace rankdiff
