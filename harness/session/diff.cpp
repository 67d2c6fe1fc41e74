// rankdiff diff
#include <fmt/core.h>

#include "harness/session/baseline.h"
#include "harness/session/conclusion.h"
#include "harness/session/known.h"
#include "harness/session/next_steps.h"
#include "harness/session/run.h"
#include "reports/analysis/analysis.h"
#include "reports/analysis/coverage.h"
#include "reports/store/store.h"
#include "reports/writers/terminal.h"

namespace rankdiff {

ExitCode diff_command(const Config& config, const std::string& old_run, const std::string& new_run) {
  const DefectList defects = defects_of(config);
  const Run before = load_deciding_builds(old_run, defects);
  Run after = load_deciding_builds(new_run, defects);
  const std::vector<Finding> stored = after.findings;
  // What the later run found out on its own trusted build holds only if the earlier run is of that build.
  const std::vector<Build> trusted = before.deciding_builds();
  const bool knew_it = after.coverage && trusted.size() == 1 && after.coverage->trusted == trusted[0].label &&
                       after.coverage->trusted_version == identity_of(trusted[0]);
  if (!knew_it) after.coverage.reset();
  analyse(after, {&before}, report_context_of(defects));
  if (knew_it) take_explanations(after, stored);
  audit_entries(after, defects);
  for (Finding& finding : after.findings) {
    const auto same = std::ranges::find(stored, finding.minimal, &Finding::minimal);
    if (same != stored.end() && finding.kind <= FindingKind::failure) finding.repro = same->repro;
  }
  const Policy& policy = after.policy.emplace(Policy{config.strict, config.fail_on});
  Config against_old_run = config;
  against_old_run.baseline = old_run;
  add_next_steps(after, against_old_run, new_run);
  after.rerun.clear();  // --rerun would go by the findings that the run has stored, and not by these
  fmt::print("{}", terminal_summary(after, policy, new_run));
  return exit_code_of(after, policy);
}

}  // namespace rankdiff
