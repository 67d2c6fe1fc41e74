// rankdiff cells: how a run splits into one for each suite and cell of a build.
#pragma once

#include "harness/session/invocation.h"

namespace rankdiff {

// Lines of "SUITE DRIVER BACKEND WORLD ARGUMENT...". Throws UsageError.
Strings list_cells(const Invocation& invocation);

}  // namespace rankdiff
