#include "reports/store/run.h"

namespace rankdiff {

std::optional<Result> CellResults::ran(const std::string& case_id) const {
  std::optional<Result> found = results.find(case_id);
  if (found && found->status == Status::skipped) found.reset();
  return found;
}

Counts CellResults::counts() const {
  Counts counts{};
  for (std::size_t i = 0; i < counts.size(); ++i) counts.at(i) = results.count(static_cast<Status>(i));
  return counts;
}

std::vector<Build> Run::builds() const {
  std::vector<Build> builds;
  for (const CellResults& entry : cells) {
    if (!entry.cell.build.stock_of.empty()) continue;
    if (builds.empty() || builds.back().label != entry.cell.build.label) builds.push_back(entry.cell.build);
  }
  return builds;
}

const CellResults* Run::cell(const std::string& id) const {
  for (const CellResults& entry : cells) {
    if (entry.cell.id() == id) return &entry;
  }
  return nullptr;
}

const CellResults* Run::stock_cell(const Cell& cell) const {
  for (const CellResults& entry : cells) {
    if (entry.cell.build.stock_of == cell.build.label && entry.cell.setting() == cell.setting())
      return &entry;
  }
  return nullptr;
}

void Run::keep_only(const std::string& label) {
  std::erase_if(cells, [&](const CellResults& entry) {
    return entry.cell.build.label != label && entry.cell.build.stock_of != label;
  });
}

}  // namespace rankdiff
