#include "harness/session/search_order.h"

#include <fmt/core.h>

#include "harness/session/change_coverage.h"
#include "harness/session/known.h"

namespace rankdiff {
namespace {

std::set<std::string> changed_places(const Run& run, SourceReader& reader) {
  std::set<std::string> places;
  if (!run.coverage || !run.coverage->not_checked.empty()) return places;
  for (const SourceChange& change :
       reader.changes(source_of(run, run.coverage->trusted), source_of(run, run.coverage->build))) {
    places.insert(fmt::format("{}:{}", change.file, change.line));
    for (const int line : change.changed_lines)
      places.insert(fmt::format("{}{}{}", change.file, kLineMark, line));
  }
  return places;
}

// All that a history has accepted of a search has failed at some time.
Strings ids_from_earlier_searches(const StoredBaseline& baseline) {
  Strings failed;
  Strings useful;
  for (const Run* earlier : {baseline.view().accepted, baseline.view().run}) {
    for (std::size_t i = 0; earlier != nullptr && i < earlier->cells.size(); ++i) {
      for (const auto& [id, result] : earlier->cells[i].results) {
        const bool has_failed =
            earlier == baseline.view().accepted || (is_failure(result.status) && result.known.empty());
        if (result.searched && (has_failed || !result.entered.empty()) && !stored_traits_of(id).empty())
          (has_failed ? failed : useful).push_back(id);
      }
    }
  }
  failed.insert(failed.end(), useful.begin(), useful.end());
  return failed;
}

}  // namespace

void trace_for_search(Run& run) {
  const std::string build = run.deciding_builds().back().label;
  for (CellResults& entry : run.cells) {
    if (entry.cell.build.label == build) entry.cell.tracing = {.functions = true, .with_lines = true};
  }
}

SearchOrder search_order_of(const Invocation& invocation, const Run& run, const StoredBaseline& baseline,
                            SourceReader& reader) {
  const Config& config = invocation.config;
  const std::string origin = config.seed ? std::to_string(*config.seed) : run.started;
  return {config.search,          stable_hash(fmt::format("{} {}", origin, invocation.share.index)),
          jobs_of(config),        changed_places(run, reader),
          invocation.share.count, ids_from_earlier_searches(baseline)};
}

}  // namespace rankdiff
