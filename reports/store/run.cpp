#include "reports/store/run.h"

#include <algorithm>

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

std::vector<Build> Run::deciding_builds() const {
  std::vector<Build> deciding = builds();
  if (std::ranges::any_of(deciding, &Build::gates)) {
    std::erase_if(deciding, [](const Build& build) { return !build.gates; });
  } else if (!deciding.empty()) {
    deciding.erase(deciding.begin(), deciding.end() - 1);
  }
  return deciding;
}

void Run::keep_deciding_builds() {
  const std::vector<Build> deciding = deciding_builds();
  const auto decides = [&](const std::string& label) {
    return std::ranges::count(deciding, label, &Build::label) > 0;
  };
  std::erase_if(cells, [&](const CellResults& entry) {
    return !decides(entry.cell.build.label) && !decides(entry.cell.build.stock_of);
  });
  defects.clear();  // they speak of all builds
  for (CellResults& entry : cells) entry.cell.build.gates = decides(entry.cell.build.label);
}

int Run::revision_of(const std::string& suite) const {
  return revisions.contains(suite) ? revisions.at(suite) : 1;
}

}  // namespace rankdiff
