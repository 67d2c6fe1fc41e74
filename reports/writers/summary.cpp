#include "reports/writers/summary.h"

#include <fmt/core.h>

#include <algorithm>

#include "reports/analysis/wording.h"
#include "reports/writers/entries.h"
#include "reports/writers/markdown.h"
#include "reports/writers/tally.h"

namespace rankdiff {
namespace {

constexpr std::size_t kLongestLine = 300;
constexpr std::size_t kLongestEntry = 3000;

std::string phrase(std::string_view text) { return markdown_text(clipped(text, kLongestLine)); }

// As many of the items as fit in `room`, between `opening` and `closing`.
std::string section(const std::string& opening, const Strings& items, std::size_t room,
                    const char* closing = "") {
  if (items.empty()) return "";
  std::string text = opening;
  std::size_t shown = 0;
  for (; shown < items.size() && text.size() + items[shown].size() <= room; ++shown) text += items[shown];
  if (shown < items.size()) text += fmt::format("\nAnd {} more, in `index.html`.\n", items.size() - shown);
  return text + "\n" + closing;
}

Strings rows_of_builds(const Run& run) {
  Strings rows;
  for (const Build& build : run.builds()) {
    const Tally tally = tally_of(run, {build.label});
    std::string row = fmt::format("| {}{} |", phrase(build.label), build.gates ? " (gates)" : "");
    for (const std::size_t count : tally.findings) row += fmt::format(" {} |", count);
    rows.push_back(fmt::format("{} {} |\n", row, results_in_words(tally)));
  }
  return rows;
}

std::string row_of(const Run& run, const Finding& finding) {
  const bool on_stand_in = std::ranges::any_of(
      finding.cells, [&](const std::string& id) { return run.cell(id)->cell.on_stand_in(); });
  const std::string change =
      finding.differences.empty() ? "" : ": " + difference_in_words(finding.differences[0]);
  return fmt::format("| {} | {} | {} | {}{} | {} |\n", phrase(finding.build), name_of(finding.kind),
                     name_of(finding.severity), phrase(finding.title + change),
                     on_stand_in ? fmt::format(" ({})", kOnStandIn) : "", finding.cases);
}

Strings lines_on_coverage(const Run& run) {
  Strings lines = run.coverage ? change_coverage_in_words(*run.coverage) : Strings();
  if (run.coverage)
    lines[0] = fmt::format("From {} to {}, {}", run.coverage->trusted, run.coverage->build, lines[0]);
  for (const RuleCoverage& coverage : run.rule_coverage)
    lines.push_back(fmt::format("{}, {}", coverage.build, coverage_in_words(coverage)));
  return lines;
}

Strings bullets(const std::vector<Strings>& lists) {
  Strings lines;
  for (const Strings& list : lists) {
    for (const std::string& line : list) lines.push_back("- " + phrase(line) + "\n");
  }
  return lines;
}

}  // namespace

std::string markdown_summary(const Run& run, const Policy& policy, const std::string& folder) {
  const RunVerdict verdict = verdict_of(run, policy);
  const char* heading = verdict.only_scanned     ? "SCAN ONLY"
                        : verdict.name == "ok"   ? "✅ OK"
                        : verdict.name == "fail" ? "❌ FAIL"
                                                 : "⚠️ INCOMPLETE";
  Strings blocking;
  Strings changes;
  Strings known;
  for (const Finding& finding : run.findings) {
    if (blocks(run, finding, policy)) {
      const std::string entry = clipped(printable(finding_in_words(run, finding, folder)), kLongestEntry);
      blocking.push_back(fmt::format("#### {}\n\n{}", phrase(finding.title), fenced(entry, "text")));
    } else {
      (standing_of(finding) == Standing::known ? known : changes).push_back(row_of(run, finding));
    }
  }
  const std::string columns = "| Build | Kind | Severity | Finding | Cases |\n|---|---|---|---|--:|\n";
  // The rooms add up to less than kLongestSummary.
  return fmt::format("## {}: {}\n\n", heading, phrase(verdict.reason)) +
         section("| Build | New | Fixed | Known | Drift | Flaky | Results |\n|---|--:|--:|--:|--:|--:|---|\n",
                 rows_of_builds(run), 5000) +
         section("### What fails the run\n\n", blocking, 28000) +
         section("### Not run\n\n", bullets({undone_in(run)}), 4000) +
         section("### Other changes\n\n" + columns, changes, 10000) +
         section(fmt::format("<details><summary>{}</summary>\n\n{}", counted(known.size(), "known finding"),
                             columns),
                 known, 10000, "</details>\n\n") +
         section("### Notes\n\n",
                 bullets({lines_on_coverage(run), run.caveats, run.entry_notes, run.patch_notes}), 4000);
}

}  // namespace rankdiff
