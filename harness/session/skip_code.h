// --skip-code: tells a machine that lacks something from a run that broke. Both otherwise exit with 3.
#pragma once

#include "reports/store/run.h"

namespace rankdiff {

// Whether all that the run left undone wants a GPU, a backend or a package, and the baseline did not run it
// either. `planned` has the same cells, as they were before the run.
bool only_lacks_something(const Run& run, const Run& planned, const Run* baseline);

}  // namespace rankdiff
