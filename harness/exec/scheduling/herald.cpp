#include "harness/exec/scheduling/herald.h"

#include <fmt/core.h>

#include "cases/model/case_id.h"

namespace rankdiff {
namespace {

constexpr std::size_t kMostTold = 20;

std::string news_in(const Cell& cell, const Result& result) {
  return cell.server() + (result.known.empty() ? suite_of(result.case_id) + result.symptom : result.known);
}

}  // namespace

Herald::Herald(const Run& run, const std::vector<KnownDefect>& defects) : run_(run), defects_(defects) {
  for (const Build& build : run.deciding_builds()) deciding_.push_back(build.label);
}

bool Herald::is_news(const Cell& cell, const Result& result) const {
  if (!is_failure(result.status) || !result.flaky.empty() || !contains(deciding_, cell.build.label))
    return false;
  const auto defect = std::ranges::find(defects_, result.known, &KnownDefect::id);
  const bool is_excused = defect != defects_.end() && (defect->waives || defect->sporadic);
  return !is_excused && told_.size() < kMostTold && !told_.contains(news_in(cell, result));
}

std::string Herald::line_for(const Cell& cell, const Result& result, const Cell& earlier,
                             const Result& before) {
  if (!is_news(cell, result) || before.status != Status::pass || !earlier.is_comparable_with(cell) ||
      !earlier.build.stock_of.empty())
    return "";
  told_.insert(news_in(cell, result));
  return fmt::format("found a regression, {} -> {}: {}: {}", earlier.build.label, cell.build.label,
                     result.case_id, one_line(result.symptom));
}

std::string Herald::line_for(const Cell& cell, const Result& result) {
  if (!is_news(cell, result)) return "";
  const auto own =
      std::ranges::find(run_.cells, cell.id(), [](const auto& entry) { return entry.cell.id(); });
  for (auto earlier = std::make_reverse_iterator(own); earlier != run_.cells.rend(); ++earlier) {
    if (!earlier->cell.is_comparable_with(cell)) continue;
    const std::optional<Result> before = earlier->ran(result.case_id);
    std::string line = before ? line_for(cell, result, earlier->cell, *before) : "";
    if (!line.empty()) return line;
  }
  return "";
}

}  // namespace rankdiff
