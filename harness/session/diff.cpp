// rankdiff diff
#include <fmt/core.h>

#include "harness/session/baseline.h"
#include "harness/session/known.h"
#include "harness/session/run.h"
#include "reports/analysis/analysis.h"
#include "reports/store/store.h"
#include "reports/writers/terminal.h"

namespace rankdiff {

ExitCode diff_command(const Config& config, const std::string& old_run, const std::string& new_run) {
  const DefectList defects = defects_of(config);
  const Run before = load_deciding_builds(old_run, defects);
  Run after = load_deciding_builds(new_run, defects);
  const std::vector<Finding> stored = after.findings;
  analyse(after, {&before}, report_context_of(defects));
  audit_entries(after, defects);
  for (Finding& finding : after.findings) {
    const auto same = std::ranges::find(stored, finding.minimal, &Finding::minimal);
    if (same != stored.end() && finding.kind <= FindingKind::failure) finding.repro = same->repro;
  }
  const Policy policy{config.strict, config.fail_on};
  fmt::print("{}", terminal_summary(after, policy, new_run));
  return exit_code_of(after, policy);
}

}  // namespace rankdiff
