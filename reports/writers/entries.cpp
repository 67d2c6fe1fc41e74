#include "reports/writers/entries.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "cases/model/case_id.h"
#include "reports/writers/markdown.h"

namespace rankdiff {
namespace {

constexpr std::size_t kMostPlacesShown = 8;

// "gloo, 2 to 4 ranks"
std::string reach_of(const Run& run, const Finding& finding) {
  std::set<std::string> drivers;
  std::set<std::string> backends;
  std::set<int> worlds;
  for (const CellResults& entry : run.cells) {
    if (!contains(finding.cells, entry.cell.id())) continue;
    drivers.insert(entry.cell.driver);
    backends.insert(entry.cell.backend +
                    (entry.cell.evidence.kind == "shared_gpu" ? " on a shared GPU" : ""));
    worlds.insert(entry.cell.world);
  }
  if (worlds.empty()) return "";
  const std::string least = worlds.size() > 1 ? fmt::format("{} to ", *worlds.begin()) : "";
  const bool has_one_driver = std::ranges::all_of(run.cells, [&](const CellResults& entry) {
    return entry.cell.driver == *drivers.begin() || entry.cell.driver == kScan;
  });
  return fmt::format(
      "{}{}, {}{}", has_one_driver ? "" : join({drivers.begin(), drivers.end()}, " and ") + ", ",
      join({backends.begin(), backends.end()}, " and "), least, counted(*worlds.rbegin(), "rank"));
}

std::string entry_of_scan(const Finding& finding) {
  std::string text = fmt::format("{:<11} {}{}   your source   {}\n  {}\n", capitals(name_of(finding.kind)),
                                 finding.baseline.empty() ? "" : finding.baseline + " -> ", finding.build,
                                 counted(finding.locations.size(), "place"), one_line(finding.title));
  for (const std::string& line : split(finding.detail, '\n'))
    text += line.empty() ? "" : "  " + one_line(clipped(line, 300)) + "\n";
  for (std::size_t i = 0; i < std::min(finding.locations.size(), kMostPlacesShown); ++i) {
    const Location& at = finding.locations[i];
    text += fmt::format("  {:<11} {}:{}   {}\n", "at", one_line(at.file), at.line,
                        one_line(clipped(last_line(at.text), 100)));
  }
  text.pop_back();
  return text;
}

}  // namespace

std::string capitals(std::string_view word) {
  std::string text(word);
  std::ranges::transform(text, text.begin(),
                         [](char letter) { return static_cast<char>(letter - 'a' + 'A'); });
  return text;
}

std::string finding_in_words(const Run& run, const Finding& finding, const std::string& folder) {
  if (!finding.change.empty()) return entry_of_scan(finding);
  const bool compares = finding.kind != FindingKind::failure && finding.kind != FindingKind::flaky;
  std::string text =
      fmt::format("{:<11} {}{}   {}   {}{}{}\n  {}\n  {}\n", capitals(name_of(finding.kind)),
                  compares ? finding.baseline + " -> " : "", finding.build, reach_of(run, finding),
                  counted(finding.cases, "case"), finding.inherited ? ", also in " + finding.baseline : "",
                  finding.waived ? ", waived" : "", one_line(finding.title), one_line(finding.symptom));
  const auto add = [&](const char* label, const std::string& value) {
    if (!value.empty()) text += fmt::format("  {:<11} {}\n", label, one_line(value));
  };
  if (finding.kind != FindingKind::fixed) {
    add("diagnosis", finding.diagnosis);
    add("fits", finding.model);
  }
  if (finding.began != finding.build) add("began in", finding.began);
  add("at fault", finding.blame_evidence);
  add("layer", finding.layer_evidence);
  if (run.scan && !is_user_case(finding.minimal))
    add("your code", finding.used.empty() ? "makes no such call" : "calls " + join(finding.used, ", "));
  if (finding.status != name_of(Status::skipped)) add("smallest", finding.minimal);
  if (finding.repeatability == kFlaky) add("repeats", "only some of the time");
  if (finding.repeatability == kAfter) add("only after", finding.after);
  add("known as", finding.known);
  if (!finding.repro.empty())
    add("reproduce", (finding.repro.ends_with(".py") ? "python " : "sh ") + folder + "/" + finding.repro);
  add(finding.confirmed == true ? "confirmed" : "unconfirmed", finding.confirmation);
  text.pop_back();
  return text;
}

Strings undone_in(const Run& run) {
  Strings lines = run.not_run;
  for (const CellResults& entry : run.cells) {
    const Cell& cell = entry.cell;
    const std::string line = fmt::format("{}: {}", cell.backend, cell.skip_reason);
    if (!cell.required && !cell.skip_reason.empty() && cell.build.problem.empty() && !contains(lines, line))
      lines.push_back(line);
  }
  return lines;
}

}  // namespace rankdiff
