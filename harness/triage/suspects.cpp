#include "harness/triage/suspects.h"

#include <fmt/core.h>

#include "cases/suites/catalog.h"
#include "harness/exec/scheduling/parallel.h"
#include "harness/triage/nearest.h"
#include "harness/triage/suspect_ranking.h"
#include "harness/triage/trial_runner.h"
#include "matrix/os/interrupt.h"
#include "reports/analysis/blame.h"
#include "reports/analysis/coverage.h"
#include "reports/analysis/earlier_builds.h"

namespace rankdiff {
namespace {

constexpr std::size_t kMostNeighboursTried = 10;
constexpr std::size_t kMostNeighboursKept = 5;
constexpr double kSecondsForAHang = 5;

// Each case gets new ranks, so that no cache spares it a line.
std::pair<Status, LineTrace> traced(const Case& c, BuildContext& build, Cell cell, double timeout) {
  const fs::path file = build.server.new_store();
  write_file(file, "");
  cell.world = c.world();
  cell.tracing = {.lines_file = file.string()};
  const Status status = CaseRunner(build, cell).run_once(c, timeout).status;
  return {status, LineTrace(read_file(file))};
}

void suspect(Finding& finding, const std::vector<SourceChange>& changes, BuildContext& build,
             const Cell& cell, Clock::time_point deadline) {
  const Case c = parse_case(finding.minimal);
  const double timeout =
      finding.status == name_of(Status::timeout) ? std::min(build.timeout, kSecondsForAHang) : build.timeout;
  const auto [status, failing] = traced(c, build, cell, timeout);
  const TrialRunner limits(build, cell, false);
  std::vector<LineTrace> passing;
  for (const Case& neighbour : nearest_neighbours(c, kMostNeighboursTried)) {
    if (passing.size() == kMostNeighboursKept || Clock::now() >= deadline) break;
    if (!limits.fits(neighbour)) continue;
    auto [outcome, trace] = traced(neighbour, build, cell, timeout);
    if (outcome == Status::pass) passing.push_back(std::move(trace));
  }
  finding.suspects = rank_suspects(changes, failing, passing);
  const std::string which = fmt::format("of the {} that changed from {} to {}",
                                        counted(changes.size(), "function"), finding.baseline, finding.began);
  finding.suspects_note =
      finding.suspects.empty()
          ? fmt::format("its smallest case enters none {}; compiled code is not measured", which)
          : fmt::format("its smallest case enters {} {}, ranked against {}", finding.suspects.size(), which,
                        counted(passing.size(), "passing neighbour"));
  if (name_of(status) != finding.status)
    finding.suspects_note += fmt::format("; while it was traced, its result was '{}'", name_of(status));
}

// Returns why there are no suspects, if the case could not be traced.
std::string look_into(Finding& finding, const Run& run, const Contexts& contexts, SourceReader& reader,
                      Clock::time_point deadline) {
  const Cell& shown = run.cell(finding.cells.at(0))->cell;
  const CellResults* good = earlier_cell_in_run(run, finding);
  const CellResults* bad = run.cell(finding.began + "/" + shown.setting());
  if (good == nullptr || bad == nullptr) return kOnlyStored;
  if (bad->cell.build.source.root.empty()) return "compiled code is not measured";
  const std::vector<SourceChange>& changes = reader.changes(good->cell.build.source, bad->cell.build.source);
  if (changes.empty()) return "";
  if (Clock::now() >= deadline) return "there was no time; --shrink gives more";
  suspect(finding, changes, *contexts.at(bad->cell.server()), bad->cell, deadline);
  return "";
}

}  // namespace

void find_suspects(Run& run, const Contexts& contexts, SourceReader& reader, int jobs, double seconds) {
  std::vector<Finding*> regressions;
  bool on_gpus = false;
  for (Finding& finding : run.findings) {
    if (finding.kind != FindingKind::regression || finding.case_ids.empty() || finding.blame == kPatch ||
        finding.blame == kEnvironment || !finding.suspects_note.empty())
      continue;
    regressions.push_back(&finding);
    on_gpus = on_gpus || run.cell(finding.cells.at(0))->cell.on_gpu();
  }
  std::stable_partition(regressions.begin(), regressions.end(), [&](const Finding* finding) {
    return run.cell(finding->cells[0])->cell.build.gates;
  });
  const Clock::time_point deadline = seconds_from_now(seconds);
  for_each_in_parallel(regressions.size(), on_gpus ? 1 : jobs, [&](std::size_t i) {
    std::string lack;
    try {
      throw_if_interrupted();
      lack = look_into(*regressions[i], run, contexts, reader, deadline);
    } catch (const std::exception& error) {
      lack = error.what();
    }
    if (!lack.empty()) regressions[i]->suspects_note = "not checked: " + lack;
  });
}

}  // namespace rankdiff
