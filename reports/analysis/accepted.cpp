#include "reports/analysis/accepted.h"

#include <algorithm>

namespace rankdiff {
namespace {

class AcceptedResults {
 public:
  void put(Cell cell, Result result) {
    cell.build.label = one_line(cell.build.versions()) + (cell.on_stand_in() ? " (stand-in)" : "");
    std::ranges::replace(cell.build.label, '/', '_');
    cell.build.gates = true;
    result.cell = cell.id();
    result.detail.clear();
    result.dispatched.clear();
    result.layers.clear();
    result.entered.clear();
    CellResults& held = cells_.try_emplace(result.cell, CellResults{std::move(cell)}).first->second;
    held.results.put(std::move(result));
  }

  std::vector<CellResults> take() && {
    std::vector<CellResults> cells;
    for (auto& [id, entry] : cells_) cells.push_back(std::move(entry));
    std::ranges::stable_sort(
        cells, {}, [](const CellResults& entry) { return order_of_version(entry.cell.build.version); });
    return cells;
  }

 private:
  std::map<std::string, CellResults> cells_;
};

bool was_judged_in(const Run& night, const Cell& cell, const std::string& case_id) {
  return std::ranges::any_of(night.cells, [&](const CellResults& entry) {
    return entry.cell.build.gates && entry.cell.is_comparable_with(cell) && entry.ran(case_id);
  });
}

}  // namespace

Run accepted_after(const Run& night, const Baseline& baseline, const Run& known,
                   const ReportContext& context) {
  AcceptedResults accepted;
  for (const CellResults& entry : known.cells) {
    for (const auto& [id, result] : entry.results) {
      const std::string suite = suite_of(id);
      const int then = known.revision_of(suite);
      const int now = night.revision_of(suite);
      const bool is_outdated = then < now && context.is_revised &&
                               context.is_revised(id, then, now, result.status == Status::pass);
      if (!is_outdated && !was_judged_in(night, entry.cell, id)) accepted.put(entry.cell, result);
    }
  }
  std::vector<std::pair<Cell, Result>> unresolved;
  for (const CellResults& entry : night.cells) {
    if (!entry.cell.build.gates || entry.cell.driver == kScan) continue;
    const EarlierBuilds earlier(night, entry.cell.build, baseline, context);
    for (const auto& [id, result] : entry.results) {
      // Of the many cases of a search, only failures that are not on record are worth keeping.
      const bool is_kept = !result.searched || (is_failure(result.status) && result.known.empty());
      if (result.status == Status::skipped || !is_kept) continue;
      const Comparison change = earlier.compare(entry.cell, result);
      const bool is_new_failure =
          change.kind == FindingKind::failure && !change.inherited && result.known.empty();
      if (change.kind != FindingKind::regression && !is_new_failure) {
        accepted.put(entry.cell, result);
      } else if (change.before) {
        unresolved.emplace_back(change.before->cell->cell, change.before->result);
      }
    }
  }
  // These come last, so that no other build of the same version takes their place.
  for (const auto& [cell, result] : unresolved) accepted.put(cell, result);
  return {.program_version = night.program_version,
          .specification = night.specification,
          .complete = true,
          .cells = std::move(accepted).take(),
          .revisions = night.revisions};
}

}  // namespace rankdiff
