#pragma once

#include "reports/store/verdict.h"

namespace rankdiff {

// The findings of the source scan in SARIF 2.1.0, with one result for each place. Those that fail the run are
// errors.
std::string sarif_of(const Run& run, const Policy& policy);

}  // namespace rankdiff
