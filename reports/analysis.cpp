#include "reports/analysis.h"

#include <fmt/core.h>

#include <algorithm>

namespace rankdiff {
namespace {

struct Side {
  const Run* run = nullptr;
  std::string label;

  [[nodiscard]] const CellResults* cell_like(const Cell& cell) const {
    if (run == nullptr) return nullptr;
    const auto found = std::ranges::find_if(run->cells, [&](const CellResults& entry) {
      return entry.cell.build.label == label && entry.cell.setting() == cell.setting();
    });
    return found == run->cells.end() ? nullptr : &*found;
  }
};

const Result* result_that_ran(const CellResults* cell, const std::string& id) {
  if (cell == nullptr) return nullptr;
  const auto found = cell->results.find(id);
  return found == cell->results.end() || found->second.status == Status::skipped ? nullptr : &found->second;
}

bool digests_differ(const Result& a, const Result& b) {
  return a.digest != b.digest && split(a.digest, ':')[0] == split(b.digest, ':')[0];
}

// Messages get reworded, so only the part before the colon counts: the exception's type, or what was wrong
// where. A known defect that a fix has merely uncovered is not a new kind.
bool is_another_kind(const Result& before, const Result& after) {
  return before.status != after.status ||
         (after.known.empty() && split(before.symptom, ':')[0] != split(after.symptom, ':')[0]);
}

bool regressed(const Result& before, const Result& after) {
  if (!before.flaky.empty()) return false;
  if (before.status == Status::pass) return after.status != Status::pass;
  const bool same_defect = !after.known.empty() && after.known == before.known;
  return is_failure(before.status) && is_failure(after.status) && after.flaky.empty() && !same_defect &&
         is_another_kind(before, after);
}

// `comparable` is false across revisions of the specification, which may themselves change a verdict.
void note_changes(const Result* before, const Result& after, bool comparable, std::vector<Change>& changes) {
  if (!after.flaky.empty()) changes.push_back({FindingKind::flaky, &after, &after});
  const bool failed_before = before != nullptr && (is_failure(before->status) || !before->flaky.empty());
  if (before != nullptr && comparable && regressed(*before, after)) {
    changes.push_back({FindingKind::regression, &after, &after});
  } else if (is_failure(after.status)) {
    changes.push_back({FindingKind::failure, &after, &after, failed_before});
  } else if (before != nullptr && comparable && is_failure(before->status) && after.flaky.empty()) {
    changes.push_back({FindingKind::fixed, &after, before});
  } else if (before != nullptr && comparable && after.status == Status::pass &&
             before->status == Status::pass && digests_differ(*before, after)) {
    changes.push_back({FindingKind::drift, &after, &after});
  }
}

void note_once(Strings& notes, const std::string& note) {
  if (!contains(notes, note)) notes.push_back(note);
}

void analyse_build(Run& run, const Build& build, const Side& before, const KnownTitles& titles) {
  const bool comparable = before.run != nullptr && before.run->specification == run.specification;
  std::vector<Change> changes;
  for (const CellResults& entry : run.cells) {
    if (entry.cell.build.label != build.label) continue;
    const CellResults* earlier = before.cell_like(entry.cell);
    for (const auto& [id, result] : entry.results) {
      const Result* old = result_that_ran(earlier, id);
      if (result.status != Status::skipped) {
        note_changes(old, result, comparable, changes);
      } else if (!build.problem.empty()) {
        note_once(run.not_run, build.problem);
      } else if (entry.cell.required || old != nullptr) {
        note_once(run.not_run,
                  fmt::format("{} on {}{}: {}", entry.cell.backend, build.label,
                              entry.cell.required ? "" : ", which the baseline ran", result.detail));
      }
    }
  }
  for (Finding& finding : group_changes(changes, titles)) {
    finding.build = build.label;
    finding.baseline = before.label;
    run.findings.push_back(std::move(finding));
  }
}

}  // namespace

void analyse(Run& run, const Run* baseline, const KnownTitles& titles) {
  run.findings.clear();
  run.not_run.clear();
  Side before;
  if (baseline != nullptr && !baseline->cells.empty())
    before = {baseline, baseline->cells.back().cell.build.label};
  for (const Build& build : run.builds()) {
    analyse_build(run, build, before, titles);
    if (build.problem.empty()) before = {&run, build.label};
  }
  if (!run.complete) run.not_run.emplace_back("the run did not finish; --resume continues it");
  std::ranges::stable_sort(run.findings, {}, &Finding::kind);
}

Run last_build_of(Run run) {
  const std::string label = run.cells.empty() ? "" : run.cells.back().cell.build.label;
  std::erase_if(run.cells, [&](const CellResults& entry) { return entry.cell.build.label != label; });
  for (CellResults& entry : run.cells) entry.cell.build.gates = true;
  return run;
}

}  // namespace rankdiff
