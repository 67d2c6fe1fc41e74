#include "reports/analysis.h"

#include <fmt/core.h>

#include <algorithm>

namespace rankdiff {
namespace {

// The build that another is compared with.
struct Side {
  const Run* run = nullptr;
  Build build;

  [[nodiscard]] const CellResults* cell_like(const Cell& cell) const {
    if (run == nullptr) return nullptr;
    const auto found = std::ranges::find_if(run->cells, [&](const CellResults& entry) {
      return entry.cell.build.label == build.label && entry.cell.setting() == cell.setting();
    });
    return found == run->cells.end() ? nullptr : &*found;
  }
};

const Result* result_that_ran(const CellResults* cell, const std::string& id) {
  if (cell == nullptr) return nullptr;
  const auto found = cell->results.find(id);
  return found == cell->results.end() || found->second.status == Status::skipped ? nullptr : &found->second;
}

std::string before_colon(const std::string& text) { return text.substr(0, text.find(':')); }

// Whether either attempt at the earlier case failed as the later one does.
bool failed_too(const Result& before, const Result& after) {
  return is_failure(before.status) || before_colon(before.flaky) == name_of(after.status);
}

void note_once(Strings& notes, const std::string& note) {
  if (!contains(notes, note)) notes.push_back(note);
}

class Comparison {
 public:
  Comparison(Run& run, const Side& before, const DefectIndex& defects)
      : run_(run),
        before_(before),
        defects_(defects),
        comparable_(before.run != nullptr && before.run->specification == run.specification) {}

  void of(const Build& build) && {
    std::size_t ran = 0;
    std::size_t paired = 0;
    for (const CellResults& entry : run_.cells) {
      if (entry.cell.build.label != build.label) continue;
      const CellResults* earlier = before_.cell_like(entry.cell);
      for (const auto& [id, result] : entry.results) {
        const Result* old = result_that_ran(earlier, id);
        if (result.status == Status::skipped) {
          note_skip(entry.cell, result, old != nullptr);
          continue;
        }
        ++ran;
        paired += old != nullptr ? 1 : 0;
        note_changes(old, result);
      }
    }
    if (before_.run != nullptr && paired < ran) {
      run_.caveats.push_back(fmt::format("only {} of the {} of {} could be compared with {}", paired,
                                         counted(ran, "result"), build.label, before_.build.label));
    }
    for (Finding& finding : group_changes(changes_, defects_)) {
      finding.build = build.label;
      finding.baseline = before_.build.label;
      run_.findings.push_back(std::move(finding));
    }
  }

 private:
  void note_skip(const Cell& cell, const Result& result, bool ran_before) {
    if (!cell.build.problem.empty()) {
      note_once(run_.not_run, cell.build.problem);
    } else if (cell.required || ran_before) {
      note_once(run_.not_run, fmt::format("{} on {}{}: {}", cell.backend, cell.build.label,
                                          cell.required ? "" : ", which the baseline ran", result.detail));
    }
  }

  void note_changes(const Result* before, const Result& after) {
    if (!after.flaky.empty()) changes_.push_back({FindingKind::flaky, &after, &after});
    // Another revision of the specification may itself have changed the verdict.
    const bool compared = before != nullptr && comparable_;
    if (compared && regressed(*before, after)) {
      changes_.push_back({FindingKind::regression, &after, &after});
    } else if (is_failure(after.status)) {
      changes_.push_back(
          {FindingKind::failure, &after, &after, before != nullptr && failed_too(*before, after)});
    } else if (compared && is_failure(before->status) && after.flaky.empty()) {
      changes_.push_back({FindingKind::fixed, &after, before});
    } else if (compared && before->digest != after.digest &&
               before_colon(before->digest) == before_colon(after.digest)) {
      changes_.push_back({FindingKind::drift, &after, &after});
    }
  }

  [[nodiscard]] bool regressed(const Result& before, const Result& after) const {
    if (before.status == Status::pass) return after.status != Status::pass && !failed_too(before, after);
    const bool repeatable = before.flaky.empty() && after.flaky.empty();
    return is_failure(before.status) && is_failure(after.status) && repeatable &&
           is_another_kind(before, after);
  }

  [[nodiscard]] bool is_another_kind(const Result& before, const Result& after) const {
    // Messages get reworded, so only the exception's type, or what was wrong where, counts.
    if (after.known.empty())
      return before.status != after.status || before_colon(before.symptom) != before_colon(after.symptom);
    // The earlier build had this defect too, behind another that is on record.
    const auto defect = defects_.find(after.known);
    const bool uncovered = !before.known.empty() && defect != defects_.end() &&
                           defect->second.since <= release_of(before_.build.version);
    return before.status != after.status && before.known != after.known && !uncovered;
  }

  Run& run_;
  const Side& before_;
  const DefectIndex& defects_;
  bool comparable_;
  std::vector<Change> changes_;
};

Side side_of(const Run& baseline, Run& run) {
  const Build build = baseline.cells.empty() ? Build{} : baseline.cells.back().cell.build;
  if (!build.problem.empty())
    run.not_run.push_back("the comparison with the baseline, whose last build was unusable: " +
                          build.problem);
  if (baseline.specification != run.specification) {
    run.caveats.emplace_back(
        "the baseline was judged by another revision of the specification, so nothing counts as a regression "
        "from it");
  }
  return {&baseline, build};
}

}  // namespace

void analyse(Run& run, const Run* baseline, const DefectIndex& defects) {
  run.findings.clear();
  run.not_run.clear();
  run.caveats.clear();
  Side before = baseline != nullptr ? side_of(*baseline, run) : Side{};
  for (const Build& build : run.builds()) {
    Comparison(run, before, defects).of(build);
    if (build.problem.empty()) before = {&run, build};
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
