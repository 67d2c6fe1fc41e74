#include "harness/cli/skip_code.h"

#include <algorithm>

namespace rankdiff {
namespace {

bool lost_a_case(const CellResults& earlier, const Run& run) {
  return std::ranges::any_of(run.cells, [&](const CellResults& entry) {
    return entry.cell.setting() == earlier.cell.setting() &&
           std::ranges::any_of(entry.results, [&](const auto& result) {
             return result.second.status == Status::skipped && earlier.ran(result.first) != nullptr;
           });
  });
}

}  // namespace

bool only_lacks_something(const Run& run, const Run& planned, const Run* baseline) {
  const auto broke = [&](const CellResults& entry) {
    const CellResults* plan = planned.cell(entry.cell.id());
    return !entry.cell.build.problem.empty() ||
           entry.cell.skip_reason != (plan != nullptr ? plan->cell.skip_reason : "");
  };
  const auto is_missed = [&](const CellResults& earlier) {
    return !earlier.cell.build.problem.empty() || lost_a_case(earlier, run);
  };
  return run.complete && std::ranges::none_of(run.cells, broke) &&
         (baseline == nullptr || std::ranges::none_of(baseline->cells, is_missed));
}

}  // namespace rankdiff
