#include "reports/writers/tally.h"

#include <fmt/core.h>

#include <algorithm>

#include "cases/model/case_id.h"

namespace rankdiff {
namespace {

constexpr std::size_t kMostOperatorsNamed = 5;

bool touches(const Finding& finding, const std::string& cell, const std::string& suite) {
  if (const auto found = finding.spread.find(cell); found != finding.spread.end())
    return found->second.contains(suite);
  // A cell that could not start, a finding of the scan, or a run from before the spread was stored.
  return contains(finding.cells, cell) &&
         (finding.status == name_of(Status::skipped) || suite_of(finding.minimal) == suite);
}

}  // namespace

Standing standing_of(const Finding& finding) {
  switch (finding.kind) {
    case FindingKind::regression: return finding.waived ? Standing::known : Standing::fresh;
    case FindingKind::failure:
      return finding.known.empty() && !finding.inherited ? Standing::fresh : Standing::known;
    case FindingKind::flaky: return Standing::flaky;
    case FindingKind::drift: return Standing::drift;
    default: return Standing::fixed;
  }
}

Tally tally_of(const Run& run, const Strings& labels) {
  Tally tally;
  const bool is_only_a_scan =
      std::ranges::all_of(run.cells, [](const CellResults& entry) { return entry.cell.driver == kScan; });
  for (const Finding& finding : run.findings) {
    if (contains(labels, finding.build)) ++tally.findings.at(static_cast<std::size_t>(standing_of(finding)));
  }
  for (const CellResults& entry : run.cells) {
    if (contains(labels, entry.cell.build.label) && (entry.cell.driver != kScan || is_only_a_scan))
      std::ranges::transform(tally.results, entry.counts(), tally.results.begin(), std::plus<>());
  }
  return tally;
}

Strings deciding_builds(const Run& run) {
  Strings labels;
  for (const Build& build : run.deciding_builds()) labels.push_back(build.label);
  return labels;
}

std::map<std::string, Tile> tiles_of(const Run& run, const CellResults& entry) {
  std::map<std::string, Tile> tiles;
  for (const auto& [id, result] : entry.results) {
    Tile& tile = tiles[suite_of(id)];
    ++tile.counts.at(static_cast<std::size_t>(result.status));
    if (is_failure(result.status) && result.known.empty()) ++tile.unlisted;
    if (result.status == Status::skipped && tile.skip_reason.empty()) tile.skip_reason = result.detail;
  }
  const std::string cell = entry.cell.id();
  for (auto& [suite, tile] : tiles) {
    for (std::size_t i = 0; i < run.findings.size(); ++i) {
      if (touches(run.findings[i], cell, suite)) tile.findings.push_back(i);
    }
  }
  return tiles;
}

std::string counts_in_words(const Counts& counts) {
  Strings parts;
  for (std::size_t i = 0; i < counts.size(); ++i) {
    if (counts.at(i) > 0 || i == 0) parts.push_back(fmt::format("{} {}", counts.at(i), kStatusNames.at(i)));
  }
  return join(parts, ", ");
}

std::string coverage_in_words(const RuleCoverage& coverage) {
  std::string text = fmt::format("sharding rules: exercised {} of {}", coverage.exercised(),
                                 counted(coverage.operators, "operator"));
  Strings names = coverage.new_without_case;
  const std::size_t left_out = names.size() - std::min(names.size(), kMostOperatorsNamed);
  names.resize(names.size() - left_out);
  if (!names.empty()) text += fmt::format("; new and without a case: {}", join(names, ", "));
  if (left_out > 0) text += fmt::format(" and {} more, in report.json", left_out);
  return text;
}

}  // namespace rankdiff
