#include "reports/run.h"

namespace rankdiff {

const Result* CellResults::ran(const std::string& case_id) const {
  const auto found = results.find(case_id);
  return found == results.end() || found->second.status == Status::skipped ? nullptr : &found->second;
}

Counts CellResults::counts() const {
  Counts counts{};
  for (const auto& [id, result] : results) ++counts.at(static_cast<std::size_t>(result.status));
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

}  // namespace rankdiff
