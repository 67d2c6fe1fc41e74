// rankdiff report
#include <fmt/core.h>

#include "harness/cli/commands.h"
#include "reports/dashboard/site.h"

namespace rankdiff {

ExitCode report_command(const Strings& runs, const fs::path& out) {
  write_site({runs.begin(), runs.end()}, out);
  fmt::print("The dashboard of {} is {}\n", counted(runs.size(), "run"),
             one_line((out / "index.html").string()));
  return ExitCode::ok;
}

}  // namespace rankdiff
