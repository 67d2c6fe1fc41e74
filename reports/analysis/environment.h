// What two builds differ in beside the framework, and whether that explains a failure.
#pragma once

#include "cases/model/cell.h"
#include "cases/model/result.h"

namespace rankdiff {

// "Python (3.13.1 and 3.11.7)", "numpy (1.26.4 and 2.3.0)"
Strings differences_between(const Build& before, const Build& after);

// Why the environment is at fault for a failure that `before` did not have. Empty if nothing shows that.
std::string evidence_against_environment(const Result& failure, const Build& before, const Build& after);

}  // namespace rankdiff
