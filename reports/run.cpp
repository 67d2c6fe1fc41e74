#include "reports/run.h"

namespace rankdiff {

Counts CellResults::counts() const {
  Counts counts{};
  for (const auto& [id, result] : results) ++counts.at(static_cast<std::size_t>(result.status));
  return counts;
}

std::vector<Build> Run::builds() const {
  std::vector<Build> builds;
  for (const CellResults& entry : cells) {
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

}  // namespace rankdiff
