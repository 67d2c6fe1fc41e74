// The commands, given what the command line and the config file said. Each throws UsageError or RunError.
#pragma once

#include "harness/session/run.h"

namespace rankdiff {

ExitCode list_command(const Invocation& invocation);
ExitCode report_command(const Strings& runs, const fs::path& out);
ExitCode explain_command(const Config& config, const std::string& id);
ExitCode repro_command(const Config& config, const std::string& id);

ExitCode add_builds_command(const Strings& specs, bool gpu);
ExitCode list_builds_command();
ExitCode remove_builds_command(const Strings& names);

}  // namespace rankdiff
