#pragma once

#include "reports/verdict.h"

namespace rankdiff {

// The summary for a person: the verdict, one entry a finding, what was not run, and the counts.
std::string terminal_summary(const Run& run, const Policy& policy);

}  // namespace rankdiff
