#include "reports/store/verdict.h"

#include <fmt/core.h>

#include <algorithm>

namespace rankdiff {

Standing standing_of(const Finding& finding) {
  switch (finding.kind) {
    case FindingKind::regression: return finding.waived ? Standing::known : Standing::fresh;
    case FindingKind::failure:
      return finding.known.empty() && !finding.inherited ? Standing::fresh : Standing::known;
    case FindingKind::flaky: return Standing::flaky;
    case FindingKind::drift: return Standing::drift;
    default: return Standing::fixed;
  }
}

bool blocks(const Run& run, const Finding& finding, const Policy& policy) {
  const auto gates = [&](const CellResults& entry) {
    return entry.cell.build.gates && entry.cell.build.label == finding.build;
  };
  if (std::ranges::none_of(run.cells, gates)) return false;
  if (finding.kind == FindingKind::failure)
    return policy.strict || (finding.known.empty() && !finding.inherited && !finding.advisory);
  if (finding.kind == FindingKind::regression)
    return !finding.waived || (policy.strict && finding.status != name_of(Status::unsupported));
  return contains(policy.fail_on, name_of(finding.kind));
}

bool calls_for_action(const Run& run, const Finding& finding) {
  return standing_of(finding) == Standing::fresh || (run.policy && blocks(run, finding, *run.policy));
}

std::string entered_in_words(const ChangeCoverage& coverage) {
  return fmt::format("cases entered {} of the {} that changed", coverage.entered(),
                     counted(coverage.changed, "function"));
}

ExitCode exit_code_of(const Run& run, const Policy& policy) {
  if (std::ranges::any_of(run.findings, [&](const Finding& finding) { return blocks(run, finding, policy); }))
    return ExitCode::failures;
  return run.not_run.empty() ? ExitCode::ok : ExitCode::not_run;
}

RunVerdict verdict_of(const Run& run, const Policy& policy) {
  std::map<FindingKind, std::size_t> blocking;
  for (const Finding& finding : run.findings) {
    if (blocks(run, finding, policy)) ++blocking[finding.kind];
  }
  Strings parts;
  for (const auto& [kind, count] : blocking) {
    parts.push_back(counted(count, kind <= FindingKind::failure ? std::string(name_of(kind))
                                                                : fmt::format("{} finding", name_of(kind))));
  }
  Strings gates;
  for (const Build& build : run.builds()) {
    if (build.gates) gates.push_back(build.label);
  }
  const bool has_stand_in = std::ranges::any_of(
      run.cells, [](const CellResults& entry) { return entry.cell.build.gates && entry.cell.on_stand_in(); });
  const std::string limit = has_stand_in ? fmt::format("; nccl ran {}", kOnStandIn) : "";
  if (!parts.empty()) return {"fail", fmt::format("{} in {}{}", join(parts, ", "), join(gates, ", "), limit)};
  if (!run.not_run.empty() || !run.complete)
    return {"incomplete", "some of the requested work could not be run"};
  if (run.request == "scan" && !gates.empty())
    return {"ok",
            fmt::format("the scan found nothing that breaks in {}; no case was run, so no result was checked",
                        join(gates, ", ")),
            true};
  if (gates.empty()) return {"ok", "no build gates this run"};
  const std::string entered =
      run.coverage && run.coverage->changed > 0 ? "; " + entered_in_words(*run.coverage) : "";
  const auto advisory = static_cast<std::size_t>(std::ranges::count_if(
      run.findings, [](const Finding& finding) { return finding.advisory && finding.known.empty(); }));
  if (advisory > 0)
    return {"ok",
            fmt::format("the tier found nothing new in {}; the search found {} that no earlier build ran{}",
                        join(gates, ", "), counted(advisory, "failure"), limit)};
  return {"ok", "nothing new is wrong in " + join(gates, ", ") + entered + limit};
}

}  // namespace rankdiff
