// What a run tells its search: which code has changed, and which cases earlier runs found useful.
#pragma once

#include "harness/exec/search/search_loop.h"
#include "harness/session/baseline.h"
#include "harness/triage/source_reader.h"

namespace rankdiff {

// Before the tier runs, and after `start_coverage`: has the ranks of the build to search record their lines.
void trace_for_search(Run& run);

SearchOrder search_order_of(const Invocation& invocation, const Run& run, const StoredBaseline& baseline,
                            SourceReader& reader);

}  // namespace rankdiff
