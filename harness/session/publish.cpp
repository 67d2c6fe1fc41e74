#include "harness/session/publish.h"

#include <fmt/chrono.h>
#include <fmt/core.h>

#include "harness/session/next_steps.h"
#include "matrix/os/process.h"
#include "reports/dashboard/page.h"
#include "reports/writers/annotations.h"
#include "reports/writers/badge.h"
#include "reports/writers/junit.h"
#include "reports/writers/sarif.h"
#include "reports/writers/summary.h"
#include "reports/writers/terminal.h"

namespace rankdiff {
namespace {

const std::time_t kStart = std::time(nullptr);

}  // namespace

std::string time_of_start() { return fmt::format("{:%Y-%m-%dT%H:%M:%SZ}", fmt::gmtime(kStart)); }

ExitCode publish(Run& run, const RunWriter& writer, const fs::path& folder, const Config& config) {
  // No sooner than here: a Slurm task counts as finished once its report has a policy.
  const Policy& policy = run.policy.emplace(Policy{config.strict, config.fail_on});
  add_next_steps(run, config, folder.string());
  writer.write_report(run);
  if (run.scan) write_file(folder / "scan.sarif", sarif_of(run, policy));
  write_file(folder / "junit.xml", junit_of(run, policy, folder.string()));
  write_file(folder / "summary.md", markdown_summary(run, policy, folder.string()));
  write_file(folder / "badge.svg", badge_of(verdict_of(run, policy)));
  write_dashboard(run, folder);

  const std::string summary =
      fmt::format("{0}The dashboard is {1}/index.html\nThe results are in {1}\n",
                  terminal_summary(run, policy, folder.string()), one_line(folder.string()));
  fmt::print("{}", variable("GITHUB_ACTIONS") == "true"
                       ? without_commands(summary) + annotations_of(run, policy, folder.string())
                       : summary);
  return exit_code_of(run, policy);
}

}  // namespace rankdiff
