#include "reports/writers/entries.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "cases/model/case_id.h"
#include "reports/analysis/wording.h"
#include "reports/store/verdict.h"
#include "reports/writers/markdown.h"

namespace rankdiff {
namespace {

constexpr std::size_t kMostPlacesShown = 8;
constexpr std::size_t kMostSuspectsShown = 3;
constexpr std::size_t kMostDifferencesShown = 3;

// "gloo, 2 to 4 ranks"
std::string reach_of(const Run& run, const Finding& finding) {
  std::set<std::string> drivers;
  std::set<std::string> backends;
  std::set<int> worlds;
  for (const CellResults& entry : run.cells) {
    if (!contains(finding.cells, entry.cell.id())) continue;
    drivers.insert(entry.cell.driver);
    backends.insert(entry.cell.backend + (entry.cell.on_stand_in() ? fmt::format(" ({})", kOnStandIn)
                                          : entry.cell.evidence.kind == "shared_gpu" ? " on a shared GPU"
                                                                                     : ""));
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

// The lines of an entry. A label stands only on the first of its lines.
class EntryLines {
 public:
  explicit EntryLines(std::string heading) : text_(std::move(heading)) {}

  void add(const char* label, const std::string& value) {
    if (!value.empty()) text_ += fmt::format("\n  {:<11} {}", label, one_line(value));
  }
  void add_all(const char* label, const Strings& values) {
    for (const std::string& value : values) add(&value == values.data() ? label : "", value);
  }
  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  std::string text_;
};

EntryLines opening_of(const Run& run, const Finding& finding, std::size_t most_differences) {
  const bool compares = finding.kind != FindingKind::failure && finding.kind != FindingKind::flaky;
  EntryLines lines(
      fmt::format("{:<11} {}{}   {}   {}{}{}\n  {}\n  {}", capitals(name_of(finding.kind)),
                  compares ? finding.baseline + " -> " : "", finding.build, reach_of(run, finding),
                  counted(finding.cases, "case"), finding.inherited ? ", also in " + finding.baseline : "",
                  finding.waived ? ", waived" : "", one_line(finding.title), one_line(finding.symptom)));
  if (finding.kind != FindingKind::fixed) lines.add("diagnosis", finding.diagnosis);
  Strings differences;
  for (std::size_t i = 0; i < std::min(finding.differences.size(), most_differences); ++i)
    differences.push_back(difference_in_words(finding.differences[i]));
  std::erase(differences, finding.diagnosis);
  lines.add_all("changed", differences);
  if (finding.kind == FindingKind::drift && finding.differences.empty()) lines.add("changed", finding.detail);
  if (finding.searched)
    lines.add("found by", finding.advisory
                              ? "the search; no earlier build ran it, so it does not fail the run"
                              : "the search");
  return lines;
}

std::string harm_in_words(const Finding& finding) {
  static const Strings harms = {"silent: a wrong result, with no error", "hang", "crash", "exception"};
  const bool is_only_other_bits =
      finding.status == name_of(Status::pass) && finding.severity == Severity::silent;
  return is_only_other_bits ? "silent: other bits, with no error"
                            : harms.at(static_cast<std::size_t>(finding.severity));
}

// "FSDP2 with TP, or DDP; also seen with pipelines"
std::string features_in_words(const Finding& finding) {
  Strings sets;
  Strings others = finding.features;
  for (const Strings& set : finding.needs) {
    sets.push_back(set.empty() ? "none in particular" : join(set, " with "));
    std::erase_if(others, [&](const std::string& feature) { return contains(set, feature); });
  }
  if (finding.features.empty()) return "";
  return join(sets, ", or ") + (others.empty() ? "" : "; also seen with " + join(others, ", "));
}

Strings suspects_in_words(const Finding& finding) {
  if (finding.suspects.empty()) return {finding.suspects_note};
  Strings lines;
  for (std::size_t i = 0; i < std::min(finding.suspects.size(), kMostSuspectsShown); ++i) {
    const Suspect& suspect = finding.suspects[i];
    lines.push_back(fmt::format("{} ({}:{})", suspect.name, suspect.file, suspect.line));
  }
  return lines;
}

}  // namespace

std::string capitals(std::string_view word) {
  std::string text(word);
  std::ranges::transform(text, text.begin(),
                         [](char letter) { return static_cast<char>(letter - 'a' + 'A'); });
  return text;
}

std::string finding_in_brief(const Run& run, const Finding& finding) {
  if (!finding.change.empty()) return entry_of_scan(finding);
  EntryLines lines = opening_of(run, finding, 1);
  lines.add("at fault", finding.blame_evidence);
  if (finding.status != name_of(Status::skipped)) lines.add("smallest", finding.minimal);
  return lines.text();
}

std::string finding_in_words(const Run& run, const Finding& finding, const std::string& folder) {
  if (!finding.change.empty()) return entry_of_scan(finding);
  EntryLines lines = opening_of(run, finding, kMostDifferencesShown);
  if (finding.kind != FindingKind::fixed) {
    lines.add("fits", finding.model);
    lines.add("severity", harm_in_words(finding));
  }
  lines.add("features", features_in_words(finding));
  if (finding.began != finding.build) lines.add("began in", finding.began);
  lines.add("at fault", finding.blame_evidence);
  lines.add("layer", finding.layer_evidence);
  lines.add_all("suspects", suspects_in_words(finding));
  if (run.scan && !is_user_case(finding.minimal))
    lines.add("your code", finding.used.empty() ? "makes no such call" : "calls " + join(finding.used, ", "));
  if (finding.status != name_of(Status::skipped)) lines.add("smallest", finding.minimal);
  if (finding.repeatability == kFlaky) lines.add("repeats", "only some of the time");
  if (finding.repeatability == kAfter) lines.add("only after", finding.after);
  lines.add("known as", finding.known);
  if (!finding.repro.empty())
    lines.add("reproduce",
              (finding.repro.ends_with(".py") ? "python " : "sh ") + folder + "/" + finding.repro);
  lines.add(finding.confirmed == true ? "confirmed" : "unconfirmed", finding.confirmation);
  lines.add("rerun", finding.next.rerun);
  lines.add("bisect", finding.next.bisect);
  if (!finding.next.waiver.empty())
    lines.add_all("waive",
                  split("with these lines in a file, and --waive FILE:\n" + finding.next.waiver, '\n'));
  return lines.text();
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
