// Workflow commands for GitHub Actions, which reads them from a step's output.
#pragma once

#include "reports/store/verdict.h"

namespace rankdiff {

// An error for each finding that fails the run and for work left undone, a warning for each other new or
// flaky finding, and a notice with a good verdict. A finding of the scan is pinned to its line.
std::string annotations_of(const Run& run, const Policy& policy, const std::string& folder);

// The text, between two lines that keep GitHub from obeying anything in it.
std::string without_commands(const std::string& text);

}  // namespace rankdiff
