// From a run's results to its findings.
#pragma once

#include "harness/exec/scheduling/case_runner.h"
#include "harness/session/known.h"
#include "harness/triage/source_reader.h"
#include "reports/analysis/earlier_builds.h"
#include "reports/store/store.h"

namespace rankdiff {

// Finds the findings, and shrinks and explains them on the builds, which are still up. Without any, it goes
// by what the run has taken in from its parts. `reader` is for the suspects of regressions.
void conclude(Run& run, const Baseline& baseline, const Config& config, const DefectList& defects,
              const Contexts& contexts, const RunWriter& writer, SourceReader* reader = nullptr);

// Gives each finding the suspects and the differences that the same finding among `others` has.
void take_explanations(Run& run, const std::vector<Finding>& others);

}  // namespace rankdiff
