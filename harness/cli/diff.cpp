// rankdiff diff
#include <fmt/core.h>

#include "cases/known/defects.h"
#include "harness/cli/commands.h"
#include "reports/analysis.h"
#include "reports/store.h"
#include "reports/terminal.h"

namespace rankdiff {

KnownTitles known_titles() {
  KnownTitles titles;
  for (const KnownDefect& defect : shipped_defects()) titles[defect.id] = defect.title;
  return titles;
}

ExitCode diff_command(const std::string& old_run, const std::string& new_run, const Policy& policy) {
  const Run before = last_build_of(load_run(old_run));
  Run after = last_build_of(load_run(new_run));
  analyse(after, &before, known_titles());
  fmt::print("{}", terminal_summary(after, policy));
  return exit_code_of(after, policy);
}

}  // namespace rankdiff
