// What a run found and left undone, as plain text that every report can hold.
#pragma once

#include "reports/store/run.h"

namespace rankdiff {

// For a word in lower case.
std::string capitals(std::string_view word);

// Why work was left undone, whether it was asked for or not.
Strings undone_in(const Run& run);

// One finding's entry in the summary, without a last newline.
std::string finding_in_words(const Run& run, const Finding& finding, const std::string& folder);

// The first lines of that entry, for a finding that does not decide the verdict.
std::string finding_in_brief(const Run& run, const Finding& finding);

}  // namespace rankdiff
