#include "reports/verdict.h"

#include <algorithm>

namespace rankdiff {

bool blocks(const Run& run, const Finding& finding, const Policy& policy) {
  const auto gates = [&](const CellResults& entry) {
    return entry.cell.build.gates && entry.cell.build.label == finding.build;
  };
  if (std::ranges::none_of(run.cells, gates)) return false;
  if (finding.kind == FindingKind::failure)
    return policy.strict || (finding.known.empty() && !finding.inherited);
  if (finding.kind == FindingKind::regression)
    return !finding.waived || (policy.strict && finding.status != name_of(Status::unsupported));
  return contains(policy.fail_on, name_of(finding.kind));
}

ExitCode exit_code_of(const Run& run, const Policy& policy) {
  if (std::ranges::any_of(run.findings, [&](const Finding& finding) { return blocks(run, finding, policy); }))
    return ExitCode::failures;
  return run.not_run.empty() ? ExitCode::ok : ExitCode::not_run;
}

}  // namespace rankdiff
