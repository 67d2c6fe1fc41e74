#pragma once

#include "reports/analysis/context.h"
#include "reports/store/run.h"

namespace rankdiff {

// A failure or a regression in Markdown, ready to paste into the framework's tracker.
std::string bug_report(const Run& run, const Finding& finding, const std::string& script,
                       const ReportContext& context);

}  // namespace rankdiff
