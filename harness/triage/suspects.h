// For each regression, traces its smallest case and that case's neighbours on the first bad build, to say
// which of the functions that changed may be at fault.
#pragma once

#include "harness/exec/scheduling/case_runner.h"
#include "harness/triage/source_reader.h"
#include "reports/store/run.h"

namespace rankdiff {

// Fills in `suspects` and `suspects_note` where a finding has neither. Starts no new trace after `seconds`.
void find_suspects(Run& run, const Contexts& contexts, SourceReader& reader, int jobs, double seconds);

}  // namespace rankdiff
