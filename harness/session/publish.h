// The end of a run: its report, the files that are derived from it, and its summary.
#pragma once

#include "harness/session/invocation.h"
#include "reports/store/store.h"

namespace rankdiff {

// When this process began, for `Run::started`.
std::string time_of_start();

// Records the policy in the run, writes the report and what is derived from it, prints the summary, and
// returns the exit code.
ExitCode publish(Run& run, const RunWriter& writer, const fs::path& folder, const Config& config);

}  // namespace rankdiff
