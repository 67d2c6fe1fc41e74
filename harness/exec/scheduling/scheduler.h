// Spreads one cell's cases over several groups of ranks.
#pragma once

#include "harness/exec/scheduling/case_runner.h"

namespace rankdiff {

using CaseVisitor = std::function<void(const Case&)>;

// `cases` is asked for each case once, as the groups need them. `record` is called by one thread at a time.
// If the cell cannot go on, the rest of its cases are recorded as skipped, and the reason is returned.
// Throws Interrupted, and whatever `record` throws.
std::string run_cell(BuildContext& build, const Cell& cell, int jobs,
                     const std::function<void(const CaseVisitor&)>& cases,
                     const std::function<void(Result)>& record);

Result skipped(const Case& c, const Cell& cell, const std::string& reason);

}  // namespace rankdiff
