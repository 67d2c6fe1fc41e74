// The run directory's repro/ folder.
#pragma once

#include "matrix/config/config.h"
#include "reports/analysis/knowledge.h"
#include "reports/store/run.h"

namespace rankdiff {

// Writes a script and a bug report for each failure and regression, and names them in the finding.
void write_repro_folder(const fs::path& run_folder, Run& run, const Config& config,
                        const Knowledge& knowledge);

}  // namespace rankdiff
