// From findings to an exit code.
#pragma once

#include "cases/model/error.h"
#include "reports/run.h"

namespace rankdiff {

struct Policy {
  bool strict = false;
  Strings fail_on;  // further kinds of finding, by name
};

// Whether the finding alone makes the run fail.
bool blocks(const Run& run, const Finding& finding, const Policy& policy);

ExitCode exit_code_of(const Run& run, const Policy& policy);

}  // namespace rankdiff
