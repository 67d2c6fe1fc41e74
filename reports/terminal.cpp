#include "reports/terminal.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "cases/model/case_id.h"
#include "reports/tally.h"

namespace rankdiff {
namespace {

constexpr std::size_t kMostShownOfAKind = 30;
constexpr std::size_t kMostPlacesShown = 8;

std::string capitals(std::string_view word) {
  std::string text(word);
  std::ranges::transform(text, text.begin(),
                         [](char letter) { return static_cast<char>(letter - 'a' + 'A'); });
  return text;
}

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
    text += line.empty() ? "" : "  " + one_line(line.substr(0, 300)) + "\n";
  for (std::size_t i = 0; i < std::min(finding.locations.size(), kMostPlacesShown); ++i) {
    const Location& at = finding.locations[i];
    text += fmt::format("  {:<11} {}:{}   {}\n", "at", one_line(at.file), at.line,
                        one_line(last_line(at.text).substr(0, 100)));
  }
  return text + "\n";
}

std::string entry_of(const Run& run, const Finding& finding, const std::string& folder) {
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
  return text + "\n";
}

bool is_known_failure(const Finding& finding) {
  return finding.kind == FindingKind::failure && !finding.known.empty();
}

std::string entries_of(const Run& run, const std::string& folder) {
  std::string text;
  std::map<std::pair<FindingKind, std::string>, std::size_t> seen;
  for (const Finding& finding : run.findings) {
    if (!is_known_failure(finding) && ++seen[{finding.kind, finding.build}] <= kMostShownOfAKind)
      text += entry_of(run, finding, folder);
  }
  for (const auto& [key, count] : seen) {
    if (count <= kMostShownOfAKind) continue;
    text += fmt::format("{:<11} {}   {} more, in report.json\n\n", capitals(name_of(key.first)), key.second,
                        count - kMostShownOfAKind);
  }
  return text;
}

// Known defects get a line each, and only on the builds that decide.
std::string known_defects_of(const Run& run) {
  std::string text;
  for (const Build& build : run.builds()) {
    std::string lines;
    for (const Finding& finding : run.findings) {
      if (is_known_failure(finding) && finding.build == build.label)
        lines +=
            fmt::format("  {:>6} {}{}{}\n", finding.cases, finding.used.empty() ? " " : "*",
                        one_line(finding.title), finding.layer.empty() ? "" : " [" + finding.layer + "]");
    }
    if (build.gates && !lines.empty())
      text += fmt::format("KNOWN       {}   cases of defects that are already on record{}\n{}\n", build.label,
                          run.scan ? "; * where your code makes the call" : "", lines);
  }
  return text;
}

std::string not_run_of(const Run& run) {
  std::string text;
  for (const std::string& line : undone_in(run)) text += fmt::format("NOT RUN     {}\n", one_line(line));
  for (const std::string& line : run.caveats) text += fmt::format("NOTE        {}\n", one_line(line));
  for (const std::string& line : run.entry_notes) text += fmt::format("NOTE        {}\n", one_line(line));
  for (const std::string& line : run.patch_notes) text += fmt::format("PATCH       {}\n", one_line(line));
  if (run.scan) {
    for (const std::string& line : run.scan->skipped) text += fmt::format("NOT READ    {}\n", one_line(line));
    text += fmt::format("SCANNED     {}; {} could not be resolved\n", counted(run.scan->files, "file"),
                        counted(run.scan->unresolved, "use"));
  }
  return text.empty() ? text : text + "\n";
}

std::string counts_of(const Run& run) {
  std::string text;
  for (const Build& build : run.builds()) {
    Counts total{};
    for (const CellResults& entry : run.cells) {
      if (entry.cell.build.label == build.label && entry.cell.driver != kScan)
        std::ranges::transform(total, entry.counts(), total.begin(), std::plus<>());
    }
    if (run.scan && total == Counts{}) continue;
    text += fmt::format("{:<11} {}\n", build.label, counts_in_words(total));
  }
  return text;
}

}  // namespace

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

std::string finding_in_words(const Run& run, const Finding& finding, const std::string& folder) {
  const std::string entry = entry_of(run, finding, folder);
  return entry.substr(0, entry.size() - 2);
}

std::string terminal_summary(const Run& run, const Policy& policy, const std::string& folder) {
  const Ruling ruling = ruling_on(run, policy);
  const std::string verdict = fmt::format("{:<11} {}\n", capitals(ruling.verdict), ruling.reason);
  const std::string body = entries_of(run, folder) + known_defects_of(run);
  // The verdict is repeated where it may have scrolled away.
  return verdict + "\n" + body + not_run_of(run) + counts_of(run) + (body.empty() ? "" : verdict);
}

}  // namespace rankdiff
