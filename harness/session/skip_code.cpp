#include "harness/session/skip_code.h"

#include <algorithm>
#include <span>

#include "reports/analysis/unchecked.h"

namespace rankdiff {
namespace {

bool lost_a_case(const CellResults& later, std::span<const CellResults> before) {
  return std::ranges::any_of(before, [&](const CellResults& earlier) {
    if (later.cell.setting() != earlier.cell.setting()) return false;
    for (const auto& [id, result] : later.results) {
      if (result.status == Status::skipped && earlier.ran(id)) return true;
    }
    return false;
  });
}

}  // namespace

bool only_lacks_something(const Run& run, const Run& planned, const Run* baseline) {
  const auto is_unusable = [](const CellResults& entry) { return !entry.cell.build.problem.empty(); };
  if (baseline != nullptr && std::ranges::any_of(baseline->cells, is_unusable)) return false;
  if (baseline != nullptr && std::ranges::any_of(run.cells, &CellResults::ran_anything) &&
      !shares_a_case(run, *baseline))
    return false;
  for (std::size_t i = 0; i < run.cells.size(); ++i) {
    const CellResults& entry = run.cells[i];
    const CellResults* plan = planned.cell(entry.cell.id());
    const bool broke = entry.cell.skip_reason != (plan != nullptr ? plan->cell.skip_reason : "");
    if (broke || is_unusable(entry) || lost_a_case(entry, std::span(run.cells).first(i)) ||
        (baseline != nullptr && lost_a_case(entry, baseline->cells)))
      return false;
  }
  return run.complete;
}

}  // namespace rankdiff
