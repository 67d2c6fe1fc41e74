// One run, from its start to its verdict. Both throw UsageError or RunError.
#pragma once

#include "harness/session/invocation.h"

namespace rankdiff {

ExitCode run_command(const Invocation& invocation);

// The same, as a night of a history.
ExitCode night_command(Invocation invocation);

}  // namespace rankdiff
