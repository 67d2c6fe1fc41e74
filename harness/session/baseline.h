// The stored build that a run's first build is compared with.
#pragma once

#include "cases/known/entries.h"
#include "harness/session/invocation.h"

namespace rankdiff {

// Nothing if the run has no baseline. Throws UsageError.
std::optional<Run> baseline_of(const Invocation& invocation, const DefectList& defects);

}  // namespace rankdiff
