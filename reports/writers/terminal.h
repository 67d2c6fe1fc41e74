#pragma once

#include "reports/store/verdict.h"

namespace rankdiff {

// The summary for a person: the verdict, one entry a finding, what was not run, and the counts.
// `folder` is the run directory, for the paths of scripts.
std::string terminal_summary(const Run& run, const Policy& policy, const std::string& folder = ".");

}  // namespace rankdiff
