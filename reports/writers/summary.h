#pragma once

#include "reports/store/verdict.h"

namespace rankdiff {

// GitHub takes 1 MiB for a step's summary, but only 65,536 characters for a comment.
inline constexpr std::size_t kLongestSummary = 65000;

// The run in GitHub's Markdown, of at most kLongestSummary bytes. It says what it leaves out.
// `folder` is the run directory, for the paths of scripts.
std::string markdown_summary(const Run& run, const Policy& policy, const std::string& folder);

}  // namespace rankdiff
