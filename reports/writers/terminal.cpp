#include "reports/writers/terminal.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "reports/writers/entries.h"
#include "reports/writers/tally.h"

namespace rankdiff {
namespace {

constexpr std::size_t kMostInFull = 30;
constexpr std::size_t kMostInBrief = 3;  // of a kind
constexpr std::size_t kMostKnownNamed = 2;

bool is_folded(const Run& run, const Finding& finding, const Policy& policy) {
  return finding.kind == FindingKind::failure && !finding.known.empty() && !blocks(run, finding, policy);
}

std::string deciding_entries(const Run& run, const Policy& policy, const std::string& folder) {
  std::string text;
  std::size_t count = 0;
  for (const Finding& finding : run.findings) {
    if (blocks(run, finding, policy) && ++count <= kMostInFull)
      text += finding_in_words(run, finding, folder) + "\n\n";
  }
  if (count > kMostInFull)
    text += fmt::format("{:<11} {} more findings fail the run\n\n", "AND", count - kMostInFull);
  return text;
}

// What the builds that decide have comes first. An earlier build gets an entry only for what they lack.
std::string other_entries(const Run& run, const Policy& policy) {
  const Strings deciding = deciding_builds(run);
  std::map<FindingKind, std::vector<const Finding*>> by_kind;
  std::set<std::pair<std::string, std::string>> seen;
  for (const bool decides : {true, false}) {
    for (const Finding& finding : run.findings) {
      if (contains(deciding, finding.build) != decides) continue;
      const bool is_first = seen.emplace(finding.minimal, finding.symptom).second;
      if ((decides || is_first) && !blocks(run, finding, policy) && !is_folded(run, finding, policy))
        by_kind[finding.kind].push_back(&finding);
    }
  }
  std::string text;
  for (const auto& [kind, findings] : by_kind) {
    for (std::size_t i = 0; i < std::min(findings.size(), kMostInBrief); ++i)
      text += finding_in_brief(run, *findings[i]) + "\n\n";
    if (findings.size() > kMostInBrief)
      text += fmt::format("{:<11} {} more, which do not fail the run\n\n", capitals(name_of(kind)),
                          findings.size() - kMostInBrief);
  }
  return text;
}

// One line for each build that gates, and another if the user's code makes a call that a defect concerns.
std::string known_defects_of(const Run& run, const Policy& policy) {
  std::string text;
  for (const Build& build : run.builds()) {
    std::map<Severity, std::size_t> counts;
    std::size_t all = 0;
    Strings touching;
    for (const Finding& finding : run.findings) {
      if (!build.gates || finding.build != build.label || !is_folded(run, finding, policy)) continue;
      ++all;
      ++counts[finding.severity];
      if (!finding.used.empty()) touching.push_back(one_line(finding.title));
    }
    if (all == 0) continue;
    Strings parts;
    for (const auto& [severity, count] : counts)
      parts.push_back(fmt::format("{} {}", count, name_of(severity)));
    text += fmt::format("KNOWN       {}   {} already on record: {}\n", build.label, counted(all, "defect"),
                        join(parts, ", "));
    const std::size_t touched = touching.size();
    touching.resize(std::min(touched, kMostKnownNamed));
    if (touched > 0)
      text += fmt::format("            your code makes the calls of {}: {}{}\n", touched,
                          join(touching, "; "), touched > touching.size() ? "; ..." : "");
  }
  return text;
}

std::string change_coverage_of(const Run& run) {
  if (!run.coverage) return "";
  Strings lines = change_coverage_in_words(*run.coverage);
  std::ranges::transform(lines, lines.begin(), one_line);
  return fmt::format("COVERED     {} -> {}   {}\n", run.coverage->trusted, run.coverage->build,
                     join(lines, "\n            "));
}

std::string not_run_of(const Run& run) {
  std::string text;
  for (const std::string& line : undone_in(run)) text += fmt::format("NOT RUN     {}\n", one_line(line));
  for (const std::string& line : run.caveats) text += fmt::format("NOTE        {}\n", one_line(line));
  for (const std::string& line : run.entry_notes) text += fmt::format("NOTE        {}\n", one_line(line));
  for (const std::string& line : run.patch_notes) text += fmt::format("PATCH       {}\n", one_line(line));
  text += change_coverage_of(run);
  for (const RuleCoverage& coverage : run.rule_coverage)
    text += fmt::format("COVERED     {}   {}\n", coverage.build, one_line(coverage_in_words(coverage)));
  if (run.scan) {
    for (const std::string& line : run.scan->skipped) text += fmt::format("NOT READ    {}\n", one_line(line));
    text += fmt::format("SCANNED     {}; {} could not be resolved\n", counted(run.scan->files, "file"),
                        counted(run.scan->unresolved, "use"));
  }
  if (!run.rerun.empty()) text += fmt::format("RERUN       {}\n", one_line(run.rerun));
  return text.empty() ? text : text + "\n";
}

std::string counts_of(const Run& run) {
  if (run.request == "scan") return "";
  std::string text;
  for (const Build& build : run.builds())
    text += fmt::format("{:<11} {}\n", build.label, results_in_words(tally_of(run, {build.label})));
  return text;
}

}  // namespace

std::string terminal_summary(const Run& run, const Policy& policy, const std::string& folder) {
  const RunVerdict verdict = verdict_of(run, policy);
  const std::string line = fmt::format("{:<11} {}\n", capitals(verdict.name), verdict.reason);
  const std::string body =
      deciding_entries(run, policy, folder) + other_entries(run, policy) + known_defects_of(run, policy);
  // The verdict is repeated where it may have scrolled away.
  return line + "\n" + body + not_run_of(run) + counts_of(run) + (body.empty() ? "" : line);
}

}  // namespace rankdiff
