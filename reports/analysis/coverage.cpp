#include "reports/analysis/coverage.h"

#include <algorithm>
#include <set>

#include "cases/model/case_id.h"

namespace rankdiff {

std::string identity_of(const Build& build) { return last_line(build.version + " " + build.commit); }

Strings entered_on(const Run& run, const std::string& build, bool only_user_cases) {
  std::set<std::string> entered;
  for (const CellResults& entry : run.cells) {
    if (entry.cell.build.label != build) continue;
    for (const auto& [id, result] : entry.results) {
      if (!only_user_cases || is_user_case(id)) entered.insert(result.entered.begin(), result.entered.end());
    }
  }
  std::erase_if(entered, [](const std::string& place) { return mentions(place, kLineMark); });
  return {entered.begin(), entered.end()};
}

void settle_coverage(Run& run, const Run* baseline) {
  if (!run.coverage && baseline != nullptr && !baseline->cells.empty() && !run.cells.empty())
    run.coverage = {.build = run.deciding_builds().back().label,
                    .trusted = baseline->deciding_builds().back().label,
                    .not_checked = kOnlyStored};
  if (!run.coverage || run.coverage->missed.empty()) return;
  std::vector<ChangedFunction>& missed = run.coverage->missed;
  const Strings entered = entered_on(run, run.coverage->build);
  std::erase_if(missed, [&](const ChangedFunction& function) {
    return std::ranges::binary_search(entered, function.place());
  });
  std::ranges::sort(missed, {}, [](const ChangedFunction& function) {
    return std::tuple(function.reached_from.empty(), std::string_view(function.file), function.line);
  });
}

}  // namespace rankdiff
