// rankdiff diff
#include <fmt/core.h>

#include "harness/cli/commands.h"
#include "harness/session/known.h"
#include "reports/analysis/analysis.h"
#include "reports/store/store.h"
#include "reports/writers/terminal.h"

namespace rankdiff {

ExitCode diff_command(const Config& config, const std::string& old_run, const std::string& new_run) {
  const DefectList defects = defects_of(config);
  Run before = last_build_of(load_run(old_run));
  Run after = last_build_of(load_run(new_run));
  const std::vector<Finding> stored = after.findings;
  match_again(before, defects);
  match_again(after, defects);
  analyse(after, &before, knowledge_of(defects));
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
