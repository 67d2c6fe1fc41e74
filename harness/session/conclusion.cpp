#include "harness/session/conclusion.h"

#include <fmt/core.h>

#include "harness/session/start.h"
#include "harness/triage/drift.h"
#include "harness/triage/suspects.h"
#include "harness/triage/triage.h"
#include "matrix/os/interrupt.h"
#include "reports/analysis/analysis.h"

namespace rankdiff {
namespace {

constexpr double kLeastSecondsToExplain = 120;

bool is_same_finding(const Finding& a, const Finding& b) {
  return std::tie(a.kind, a.build, a.baseline, a.minimal) == std::tie(b.kind, b.build, b.baseline, b.minimal);
}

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
      if (other.confirmed && is_same_finding(finding, other))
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
              const Contexts& contexts, const RunWriter& writer, SourceReader* reader) {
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
  take_explanations(run, of_parts);
  if (contexts.empty() || reader == nullptr || interrupted()) return;
  writer.write_report(run);
  const double seconds = std::max(config.shrink, kLeastSecondsToExplain);
  explain_drift(run, contexts, seconds);
  find_suspects(run, contexts, *reader, jobs_of(config), seconds);
}

void take_explanations(Run& run, const std::vector<Finding>& others) {
  for (Finding& finding : run.findings) {
    for (const Finding& other : others) {
      if (!is_same_finding(finding, other)) continue;
      if (finding.suspects.empty())
        std::tie(finding.suspects, finding.suspects_note) = std::tie(other.suspects, other.suspects_note);
      if (finding.kind == FindingKind::drift && finding.differences.empty())
        std::tie(finding.differences, finding.diagnosis, finding.detail) =
            std::tie(other.differences, other.diagnosis, other.detail);
    }
  }
}

}  // namespace rankdiff
