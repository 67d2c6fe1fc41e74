// rankdiff doctor: can this machine run cases on these builds? It installs nothing.
#pragma once

#include "harness/session/invocation.h"

namespace rankdiff {

ExitCode doctor_command(const Invocation& invocation);

}  // namespace rankdiff
