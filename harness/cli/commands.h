// The commands, given what the command line and the config file said. Each throws UsageError or RunError.
#pragma once

#include "harness/session/run.h"

namespace rankdiff {

struct BisectRequest {
  Strings cases;
  std::string releases, wheels, checkout, build_command, good, bad;
  bool names_builds = false;  // with --build or --python
};

ExitCode cells_command(const Invocation& invocation);
ExitCode list_command(const Invocation& invocation);
ExitCode report_command(const Strings& runs, const fs::path& out);
ExitCode explain_command(const Config& config, const std::string& id);
ExitCode repro_command(const Config& config, const std::string& id);
ExitCode bisect_command(const Invocation& invocation, const BisectRequest& request);
ExitCode scan_command(const Invocation& invocation);
ExitCode init_command(const fs::path& folder);
ExitCode doctor_command(const Invocation& invocation);

ExitCode add_builds_command(const Strings& specs, bool gpu);
ExitCode list_builds_command();
ExitCode remove_builds_command(const Strings& names);

}  // namespace rankdiff
