#pragma once

#include "reports/verdict.h"

namespace rankdiff {

// Why work was left undone, whether it was asked for or not.
Strings undone_in(const Run& run);

// One finding's entry in the summary, without a last newline.
std::string finding_in_words(const Run& run, const Finding& finding, const std::string& folder);

// The summary for a person: the verdict, one entry a finding, what was not run, and the counts.
// `folder` is the run directory, for the paths of scripts.
std::string terminal_summary(const Run& run, const Policy& policy, const std::string& folder = ".");

}  // namespace rankdiff
