#include "reports/writers/tally.h"

#include <fmt/core.h>

#include <algorithm>

#include "cases/model/case_id.h"

namespace rankdiff {
namespace {

constexpr std::size_t kMostOperatorsNamed = 5;
constexpr std::size_t kMostMissedNamed = 3;

std::string first_of(Strings items, const char* noun) {
  const std::size_t left_out = items.size() - std::min(items.size(), kMostMissedNamed);
  items.resize(items.size() - left_out);
  return join(items, ", ") + (left_out > 0 ? " and " + counted(left_out, noun) : "");
}

bool touches(const Finding& finding, const std::string& cell, const std::string& suite) {
  if (const auto found = finding.spread.find(cell); found != finding.spread.end())
    return found->second.contains(suite);
  // A cell that could not start, a finding of the scan, or a run from before the spread was stored.
  return contains(finding.cells, cell) &&
         (finding.status == name_of(Status::skipped) || suite_of(finding.minimal) == suite);
}

}  // namespace

Tally tally_of(const Run& run, const Strings& labels) {
  Tally tally;
  const bool is_only_a_scan =
      std::ranges::all_of(run.cells, [](const CellResults& entry) { return entry.cell.driver == kScan; });
  for (const Finding& finding : run.findings) {
    if (contains(labels, finding.build)) ++tally.findings.at(static_cast<std::size_t>(standing_of(finding)));
  }
  for (const CellResults& entry : run.cells) {
    Counts& counts = entry.cell.on_stand_in() ? tally.on_stand_in : tally.results;
    if (contains(labels, entry.cell.build.label) && (entry.cell.driver != kScan || is_only_a_scan))
      std::ranges::transform(counts, entry.counts(), counts.begin(), std::plus<>());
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

std::string results_in_words(const Tally& tally) {
  const std::string apart = fmt::format("{} {}", counts_in_words(tally.on_stand_in), kOnStandIn);
  if (tally.on_stand_in == Counts{}) return counts_in_words(tally.results);
  return tally.results == Counts{} ? apart : counts_in_words(tally.results) + "; " + apart;
}

Strings change_coverage_in_words(const ChangeCoverage& coverage) {
  if (!coverage.not_checked.empty())
    return {"which functions changed was not checked: " + coverage.not_checked};
  Strings lines = {(coverage.changed == 0 ? "no Python function of the distributed code changed"
                                          : entered_in_words(coverage)) +
                   "; compiled code is not measured"};
  Strings reached;
  std::map<std::string, std::size_t> by_file;
  for (const ChangedFunction& function : coverage.missed) {
    if (!function.reached_from.empty()) reached.push_back(function.name);
    ++by_file[function.file];
  }
  std::vector<std::pair<std::string, std::size_t>> largest(by_file.begin(), by_file.end());
  std::ranges::stable_sort(largest, std::greater<>(), [](const auto& entry) { return entry.second; });
  Strings files;
  for (const auto& [file, count] : largest) files.push_back(fmt::format("{} in {}", count, file));
  if (!reached.empty())
    lines.push_back("not entered, though your code reaches them: " + first_of(reached, "other"));
  if (!files.empty()) lines.push_back("not entered: " + first_of(files, "other file"));
  return lines;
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
