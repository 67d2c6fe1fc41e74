#include "harness/exec/scheduling/execution.h"

#include "harness/exec/scheduling/leading_cases.h"
#include "harness/exec/scheduling/progress.h"
#include "harness/exec/scheduling/scheduler.h"

namespace rankdiff {

Execution::Execution(const Selection& selection, const std::vector<Coverage>& drivers, Jobs jobs)
    : selection_(selection), jobs_(jobs) {
  for (const Coverage& driver : drivers) {
    std::map<int, std::size_t>& counts = counts_[driver.driver];
    if (drivers.size() == 1) {
      counts = selection.counts();
      continue;
    }
    for (const auto& [world, count] : selection.counts()) {
      selection.for_each(world, [&](const Case& c) {
        if (driver.covers(c)) ++counts[c.world()];
      });
    }
  }
}

std::vector<int> Execution::worlds_of(const std::string& driver) const {
  std::vector<int> worlds;
  for (const auto& [world, count] : counts_.at(driver)) worlds.push_back(world);
  return worlds;
}

std::size_t Execution::count_for(const Cell& cell) const { return counts_.at(cell.driver).at(cell.world); }

void Execution::run(Run& run, const Contexts& contexts, RunWriter& writer, Herald& herald) const {
  std::size_t left = 0;
  std::vector<CellResults*> unfinished;
  for (CellResults& entry : run.cells) {
    if (entry.cell.driver == kScan || entry.results.count_of_tier() == count_for(entry.cell)) continue;
    unfinished.push_back(&entry);
    if (entry.cell.skip_reason.empty()) left += count_for(entry.cell) - entry.results.count_of_tier();
  }
  Progress progress(left);

  const auto run_cases = [&](CellResults& entry, const std::function<bool(const Case&)>& is_wanted) {
    Cell& cell = entry.cell;
    const Results done = entry.results;  // a copy, since the workers add to the results
    const auto cases = [&, &driver = driver_named(cell.driver)](const CaseVisitor& visit) {
      selection_.for_each(cell.world, [&](const Case& c) {
        if (is_wanted(c) && driver.covers(c) && !done.contains(c.id())) visit(c);
      });
    };
    const auto record = [&](Result result) {
      writer.append(result);
      entry.results.put(std::move(result));
    };
    if (!cell.skip_reason.empty())
      return cases([&](const Case& c) { record(skipped(c, cell, cell.skip_reason)); });
    cell.skip_reason = run_cell(*contexts.at(cell.server()), cell, jobs_.in(cell), cases, [&](Result result) {
      progress.count(result);
      progress.tell(herald.line_for(cell, result));
      record(std::move(result));
    });
    cell.required = cell.required || !cell.skip_reason.empty();  // a cell that broke is never a quiet skip
  };

  std::vector<bool> could_start;
  for (const CellResults* entry : unfinished) could_start.push_back(entry->cell.skip_reason.empty());
  const std::set<std::string> leading =
      run.coverage && left > 0 ? leading_cases(selection_, run.coverage->missed) : std::set<std::string>();
  for (CellResults* entry : unfinished) {
    if (!leading.empty() && entry->cell.world == kLeadingWorld)
      run_cases(*entry, [&](const Case& c) { return leading.contains(c.id()); });
  }
  for (std::size_t i = 0; i < unfinished.size(); ++i) {
    CellResults& entry = *unfinished[i];
    run_cases(entry, [](const Case&) { return true; });
    if (!could_start[i]) continue;
    if (!entry.ran_anything()) entry.cell.evidence.kind = "not_run";
    progress.finish_cell(entry.cell.id());
  }
}

}  // namespace rankdiff
