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

}  // namespace

void conclude(Run& run, const Run* baseline, const Config& config, const DefectList& defects,
              const Contexts& contexts, const RunWriter& writer) {
  const std::vector<Finding> of_parts = std::move(run.findings);
  const Knowledge knowledge = knowledge_of(defects);
  std::vector<Lead> leads = analyse(run, baseline, knowledge);
  audit_entries(run, defects);
  const bool shrinks = config.shrink > 0 && !interrupted();
  if (shrinks && !leads.empty() && !contexts.empty()) {
    writer.write_report(run);  // the verdict is safe, whatever happens next
    fmt::print(stderr, "shrinking {}\n", counted(leads.size(), "failure"));
    run.investigations = investigate(leads, run, contexts, jobs_of(config), config.shrink);
    leads = analyse(run, baseline, knowledge);
  }
  if (shrinks && !leads.empty()) {
    run.caveats.push_back(
        fmt::format("{} could not be shrunk and confirmed, so one cause may show as several findings; "
                    "--shrink gives more time",
                    counted(leads.size(), "failure")));
  }
  add_pictures(run, contexts, of_parts);
}

}  // namespace rankdiff
