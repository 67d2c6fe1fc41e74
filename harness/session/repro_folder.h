// The run directory's repro/ folder.
#pragma once

#include "harness/session/start.h"
#include "reports/analysis/context.h"
#include "reports/store/run.h"

namespace rankdiff {

// Writes a script and a bug report for each failure and regression, and names them in the finding. The
// scripts of regressions are tried on `builds`.
void write_repro_folder(const fs::path& run_folder, Run& run, const Config& config,
                        const ReportContext& context, const std::vector<Provided>& builds);

}  // namespace rankdiff
