#include "harness/session/change_coverage.h"

#include <fmt/core.h>

#include "cases/model/version.h"
#include "matrix/os/interrupt.h"
#include "reports/analysis/coverage.h"

namespace rankdiff {

SourceTree source_of(const Run& run, const std::string& label) {
  for (const CellResults& entry : run.cells) {
    if (entry.cell.build.label == label && !entry.cell.build.source.root.empty())
      return entry.cell.build.source;
  }
  return {};
}

std::string newest_python(const Run& run, const std::vector<Provided>& builds) {
  const std::vector<Build> row = run.builds();
  std::pair<Release, std::string> newest;
  for (std::size_t i = 0; i < std::min(row.size(), builds.size()); ++i) {
    if (!source_of(run, row[i].label).root.empty())
      newest = std::max(newest, {release_of(row[i].python_version), builds[i].source.python});
  }
  return newest.second;
}

void start_coverage(Run& run, SourceReader& reader) {
  const std::vector<Build> row = run.builds();
  if (row.size() < 2) return;
  const Build candidate = run.deciding_builds().back();
  const auto trusted = std::ranges::find(row, "", &Build::problem);
  if (!candidate.problem.empty() || trusted->label == candidate.label) return;

  ChangeCoverage& coverage =
      run.coverage.emplace(ChangeCoverage{candidate.label, trusted->label, identity_of(*trusted)});
  const SourceTree old = source_of(run, trusted->label);
  const SourceTree now = source_of(run, candidate.label);
  if (now.root.empty() || old.parts != now.parts) {
    coverage.not_checked = "the two builds did not run the same framework through its Python";
    return;
  }
  try {
    for (const SourceChange& change : reader.changes(old, now))
      coverage.missed.push_back({change.file, change.name, change.line});
  } catch (const std::runtime_error& error) {
    coverage.not_checked = error.what();
  }
  coverage.changed = coverage.missed.size();
  for (CellResults& entry : run.cells)
    entry.cell.tracing.functions = coverage.changed > 0 && entry.cell.build.label == candidate.label;
}

void finish_coverage(Run& run, const SourceReader& reader) {
  for (CellResults& entry : run.cells) entry.cell.tracing = {};
  if (!run.coverage || run.coverage->missed.empty() || interrupted()) return;
  const Strings calls = run.scan ? run.scan->calls : Strings();
  const Strings entered = entered_on(run, run.coverage->build, true);
  if (calls.empty() && entered.empty()) return;
  try {
    std::map<std::string, std::string> reached =
        reader.reached(source_of(run, run.coverage->build), calls, entered);
    for (ChangedFunction& function : run.coverage->missed) function.reached_from = reached[function.place()];
  } catch (const std::runtime_error& error) {
    fmt::print(stderr, "rankdiff: cannot tell which changed functions your code reaches: {}\n",
               one_line(error.what()));
  }
}

}  // namespace rankdiff
