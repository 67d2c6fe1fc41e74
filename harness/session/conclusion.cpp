#include "harness/session/conclusion.h"

#include <fmt/core.h>

#include "harness/session/start.h"
#include "harness/triage/triage.h"
#include "matrix/os/interrupt.h"
#include "reports/analysis/analysis.h"

namespace rankdiff {
namespace {

void add_pictures(Run& run, const Contexts& contexts, const std::vector<Finding>& of_parts) {
  for (Finding& finding : run.findings) {
    if (finding.kind == FindingKind::fixed || finding.status != name_of(Status::mismatch)) continue;
    for (const std::string& id : finding.cells) {
      const Cell& cell = run.cell(id)->cell;
      if (finding.picture.empty() && contexts.contains(cell.server()))
        finding.picture = contexts.at(cell.server())->picture_of(cell.backend, finding.minimal);
    }
    for (const Finding& other : of_parts) {
      if (finding.picture.empty() && other.build == finding.build && other.minimal == finding.minimal)
        finding.picture = other.picture;
    }
  }
}

// Shards and Slurm tasks have run the scripts of their own findings.
void take_confirmations(Run& run, const std::vector<Finding>& of_parts) {
  for (Finding& finding : run.findings) {
    for (const Finding& other : of_parts) {
      if (other.confirmed && std::tie(other.kind, other.build, other.baseline, other.minimal) ==
                                 std::tie(finding.kind, finding.build, finding.baseline, finding.minimal))
        std::tie(finding.confirmed, finding.confirmation) = std::tie(other.confirmed, other.confirmation);
    }
  }
}

void note_unblamed_preloads(Run& run, const Config& config) {
  const auto is_unexplained = [](const Finding& finding) {
    return finding.inherited && finding.known.empty();
  };
  if (!config.code.preloads.empty() && config.code.patches.empty() &&
      std::ranges::any_of(run.findings, is_unexplained))
    run.caveats.emplace_back(
        "every build ran with your preloads; --blame says whether they cause the failures that the builds "
        "share");
}

}  // namespace

void conclude(Run& run, const Baseline& baseline, const Config& config, const DefectList& defects,
              const Contexts& contexts, const RunWriter& writer) {
  const std::vector<Finding> of_parts = std::move(run.findings);
  const ReportContext context = report_context_of(defects);
  std::vector<Representative> representatives = analyse(run, baseline, context);
  audit_entries(run, defects);
  const bool shrinks = config.shrink > 0 && !interrupted();
  if (shrinks && !representatives.empty() && !contexts.empty()) {
    writer.write_report(run);  // the verdict is safe, whatever happens next
    fmt::print(stderr, "shrinking {}\n", counted(representatives.size(), "failure"));
    run.investigations = investigate(representatives, run, contexts, jobs_of(config), config.shrink);
    representatives = analyse(run, baseline, context);
  }
  if (shrinks && !representatives.empty()) {
    run.caveats.push_back(
        fmt::format("{} could not be shrunk and confirmed, so one cause may show as several findings; "
                    "--shrink gives more time",
                    counted(representatives.size(), "failure")));
  }
  note_unblamed_preloads(run, config);
  add_pictures(run, contexts, of_parts);
  take_confirmations(run, of_parts);
}

}  // namespace rankdiff
