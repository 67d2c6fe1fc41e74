// rankdiff diff
#include <fmt/core.h>

#include "cases/known/defects.h"
#include "harness/cli/commands.h"
#include "reports/analysis.h"
#include "reports/store.h"
#include "reports/terminal.h"

namespace rankdiff {

DefectIndex defect_index() {
  DefectIndex defects;
  for (const KnownDefect& defect : shipped_defects())
    defects[defect.id] = {defect.title, defect.since.value_or(Release{})};
  return defects;
}

ExitCode diff_command(const std::string& old_run, const std::string& new_run, const Policy& policy) {
  const Run before = last_build_of(load_run(old_run));
  Run after = last_build_of(load_run(new_run));
  analyse(after, &before, defect_index());
  fmt::print("{}", terminal_summary(after, policy));
  return exit_code_of(after, policy);
}

}  // namespace rankdiff
