// One run, from its start to its verdict. All throw UsageError or RunError.
#pragma once

#include "harness/session/invocation.h"

namespace rankdiff {

ExitCode run_command(const Invocation& invocation);

// The same, as a night of a history, which picks its baseline and its folder.
ExitCode night_command(Invocation invocation,
                       const std::function<ExitCode(const Invocation&)>& run = run_command);

// Judges a stored run against another.
ExitCode diff_command(const Config& config, const std::string& old_run, const std::string& new_run);

// Puts the shards of a run together, and judges the whole.
ExitCode merge_command(Invocation invocation, const Strings& shards);

}  // namespace rankdiff
