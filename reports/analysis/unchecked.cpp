#include "reports/analysis/unchecked.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "reports/analysis/environment.h"
#include "reports/analysis/own_cases.h"

namespace rankdiff {
namespace {

bool ran_anything(const Run& run, const Build& build) {
  return std::ranges::any_of(run.cells, [&](const CellResults& entry) {
    return entry.cell.build.label == build.label && entry.ran_anything();
  });
}

// A skipped result names a package if few builds have it, and the rest of its suite runs without it.
void note_skip(Run& run, const Cell& cell, const Result& result, bool ran_before) {
  if (!cell.build.problem.empty()) {
    add_once(run.not_run, cell.build.problem);
  } else if (cell.skip_reason.empty()) {  // the cell ran, but the case needs a package
    const std::string note = fmt::format("some {} cases on {} were skipped: {}", suite_of(result.case_id),
                                         cell.build.label, result.detail);
    const bool is_due =
        (run.named || ran_before) && (result.package.empty() || !ran_anything(run, cell.build));
    add_once(is_due ? run.not_run : run.caveats, note);
  } else if (cell.required || ran_before) {
    add_once(run.not_run, fmt::format("{} on {}{}: {}", cell.backend, cell.build.label,
                                      cell.required ? "" : ", which the baseline ran", result.detail));
  }
}

// The cells that only serve another: those of the scan, and those without the patches.
void note_skipped_companions(Run& run) {
  for (const CellResults& entry : run.cells) {
    const Cell& cell = entry.cell;
    if (cell.skip_reason.empty()) continue;
    if (cell.driver == kScan) add_once(run.not_run, cell.skip_reason);
    if (cell.build.stock_of.empty() || !cell.required) continue;
    add_once(run.not_run, cell.build.problem.empty()
                              ? fmt::format("{} on {}: {}", cell.backend, cell.build.label, cell.skip_reason)
                              : cell.build.problem);
  }
}

void note_unchecked_on(Run& run, const Build& build, const EarlierBuilds& earlier) {
  struct SuiteCount {
    std::size_t answered = 0;
    std::string absence;  // what the build lacks
  };
  std::map<std::string, SuiteCount> suites;
  std::size_t ran = 0;
  std::size_t paired = 0;
  const EarlierBuild* previous = earlier.previous();
  for (const CellResults& entry : run.cells) {
    if (entry.cell.build.label != build.label || entry.cell.driver == kScan) continue;
    const CellResults* before = previous != nullptr ? previous->cell_like(entry.cell) : nullptr;
    for (const auto& [id, result] : entry.results) {
      if (result.searched) continue;
      const bool is_own = is_user_case(id) && entry.cell.skip_reason.empty();
      if (is_own) note_own_case(run, entry.cell, result, earlier);
      if (result.status == Status::skipped) {
        if (!is_own) note_skip(run, entry.cell, result, earlier.ran_before(entry.cell, id));
        continue;
      }
      ++ran;
      paired += before != nullptr && before->ran(id) ? 1 : 0;
      SuiteCount& suite = suites[suite_of(id)];
      if (result.status != Status::unsupported) ++suite.answered;
      if (result.absent && suite.absence.empty()) suite.absence = result.symptom;
    }
  }
  for (const auto& [name, suite] : suites) {
    if (build.gates && suite.answered == 0 && !suite.absence.empty())
      run.not_run.push_back(
          fmt::format("no {} case could be checked on {}: {}", name, build.label, suite.absence));
  }
  if (previous == nullptr) return;
  if (paired < ran) {
    run.caveats.push_back(fmt::format("only {} of the {} of {} could be compared with {}", paired,
                                      counted(ran, "result"), build.label, previous->build.label));
  }
  if (const Strings others = differences_between(previous->build, build); paired > 0 && !others.empty())
    run.caveats.push_back(
        fmt::format("{} and {} also differ in {}", previous->build.label, build.label, join(others, ", ")));
}

void note_search(Run& run) {
  const std::string build = run.deciding_builds().back().label;
  std::size_t cases = 0;
  std::set<std::string> by_search;
  std::set<std::string> by_tier;  // of a shard or a resumed run, which a search may have entered anew
  for (const CellResults& entry : run.cells) {
    if (entry.cell.build.label != build) continue;
    for (const auto& [id, result] : entry.results) {
      cases += result.searched ? 1 : 0;
      (result.searched ? by_search : by_tier).insert(result.entered.begin(), result.entered.end());
    }
  }
  std::erase_if(by_search, [&](const std::string& place) { return by_tier.contains(place); });
  const auto lines = static_cast<std::size_t>(
      std::ranges::count_if(by_search, [](const std::string& place) { return mentions(place, kLineMark); }));
  const bool has_lines =
      std::ranges::any_of(by_tier, [](const std::string& place) { return mentions(place, kLineMark); });
  run.caveats.push_back(fmt::format(
      "in {:.0f} s the search ran {} on {}, and entered {}{} that the tier did not", run.searched_for,
      counted(cases, "case"), build, counted(by_search.size() - lines, "function"),
      has_lines ? " and " + counted(lines, "line") : ""));
}

void note_limits_of_baseline(Run& run, const Baseline& baseline) {
  for (const Build& build : baseline.run->deciding_builds()) {
    if (!build.problem.empty())
      run.not_run.push_back("the comparison with the baseline, whose build was unusable: " + build.problem);
  }
  // A history picks its baseline itself, and a new selection need not share a case with it.
  if (baseline.accepted == nullptr && !shares_a_case(run, *baseline.run))
    run.not_run.emplace_back("the comparison with the baseline, since no case ran in both");
  Strings revised;
  for (const auto& [suite, revision] : run.revisions) {
    if (baseline.run->revision_of(suite) != revision) revised.push_back(suite);
  }
  if (!revised.empty())
    run.caveats.push_back(fmt::format(
        "the rules for {} were revised between the baseline and this run, so a case whose earlier status the "
        "revision could have changed is judged as if it were new",
        join(revised, ", ")));
}

}  // namespace

bool shares_a_case(const Run& run, const Run& baseline) {
  for (const Build& build : baseline.deciding_builds()) {
    for (const CellResults& entry : run.cells) {
      const CellResults* stored = EarlierBuild{&baseline, build}.cell_like(entry.cell);
      if (stored == nullptr || (entry.cell.driver == kScan && run.request != kScan)) continue;
      for (const auto& [id, result] : entry.results) {
        if (result.status != Status::skipped && stored->ran(id)) return true;
      }
    }
  }
  return false;
}

void note_unchecked(Run& run, const Baseline& baseline, const ReportContext& context) {
  run.not_run.clear();
  run.caveats.clear();
  note_skipped_companions(run);
  for (const Build& build : run.builds()) note_unchecked_on(run, build, {run, build, baseline, context});
  if (run.searched_for > 0) note_search(run);
  if (baseline.run != nullptr) note_limits_of_baseline(run, baseline);
  if (!run.missing_shards.empty())
    run.not_run.push_back(fmt::format("the merge lacks {}: {}", counted(run.missing_shards.size(), "shard"),
                                      join(run.missing_shards, ", ")));
  if (!run.complete) run.not_run.emplace_back("the run did not finish; --resume continues it");
}

}  // namespace rankdiff
