// rankdiff scan: a run that scans the user's source and runs no case.
#pragma once

#include "harness/session/invocation.h"

namespace rankdiff {

ExitCode scan_command(const Invocation& invocation);

}  // namespace rankdiff
