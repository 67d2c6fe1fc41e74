#include "reports/writers/terminal.h"

#include <fmt/core.h>

#include <algorithm>

#include "reports/writers/entries.h"
#include "reports/writers/tally.h"

namespace rankdiff {
namespace {

constexpr std::size_t kMostShownOfAKind = 30;

bool is_known_failure(const Finding& finding) {
  return finding.kind == FindingKind::failure && !finding.known.empty();
}

std::string entries_of(const Run& run, const std::string& folder) {
  std::string text;
  std::map<std::pair<FindingKind, std::string>, std::size_t> seen;
  for (const Finding& finding : run.findings) {
    if (!is_known_failure(finding) && ++seen[{finding.kind, finding.build}] <= kMostShownOfAKind)
      text += finding_in_words(run, finding, folder) + "\n\n";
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
  for (const RuleCoverage& coverage : run.rule_coverage)
    text += fmt::format("COVERED     {}   {}\n", coverage.build, one_line(coverage_in_words(coverage)));
  if (run.scan) {
    for (const std::string& line : run.scan->skipped) text += fmt::format("NOT READ    {}\n", one_line(line));
    text += fmt::format("SCANNED     {}; {} could not be resolved\n", counted(run.scan->files, "file"),
                        counted(run.scan->unresolved, "use"));
  }
  return text.empty() ? text : text + "\n";
}

std::string counts_of(const Run& run) {
  if (run.request == "scan") return "";
  std::string text;
  for (const Build& build : run.builds())
    text += fmt::format("{:<11} {}\n", build.label, counts_in_words(tally_of(run, {build.label}).results));
  return text;
}

}  // namespace

std::string terminal_summary(const Run& run, const Policy& policy, const std::string& folder) {
  const RunVerdict verdict = verdict_of(run, policy);
  const std::string line = fmt::format("{:<11} {}\n", capitals(verdict.name), verdict.reason);
  const std::string body = entries_of(run, folder) + known_defects_of(run);
  // The verdict is repeated where it may have scrolled away.
  return line + "\n" + body + not_run_of(run) + counts_of(run) + (body.empty() ? "" : line);
}

}  // namespace rankdiff
