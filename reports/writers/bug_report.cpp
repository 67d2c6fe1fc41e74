#include "reports/writers/bug_report.h"

#include <fmt/core.h>

#include "reports/analysis/blame.h"
#include "reports/store/verdict.h"
#include "reports/writers/markdown.h"
#include "reports/writers/torch_words.h"

namespace rankdiff {
namespace {

constexpr std::size_t kLongestScript = 45000;  // GitHub takes 65,536 characters
constexpr std::size_t kLongestDetail = 6000;
constexpr std::size_t kMostSuspectsReported = 3;
constexpr std::size_t kMostPanelsReported = 2;

std::string markdown_code(std::string text) {
  std::erase(text, '`');
  return "`" + one_line(text) + "`";
}

std::string rows_of(const Excerpt& excerpt) {
  Strings extents;
  for (const std::int64_t extent : excerpt.shape) extents.push_back(std::to_string(extent));
  std::string text =
      fmt::format("{}, shape ({}{})", excerpt.dtype, join(extents, ", "), extents.size() == 1 ? "," : "");
  const auto width = std::ssize(excerpt.values) / std::max<std::ptrdiff_t>(std::ssize(excerpt.rows), 1);
  const bool is_cut = !excerpt.shape.empty() && width < excerpt.shape.back();
  for (std::ptrdiff_t row = 0; row < std::ssize(excerpt.rows); ++row) {
    const auto first = excerpt.values.begin() + row * width;
    Strings index = excerpt.rows[row].empty() ? Strings() : Strings{excerpt.rows[row]};
    if (is_cut) index.push_back(fmt::format("{}:{}", excerpt.first_column, excerpt.first_column + width));
    text += fmt::format("\n    {}[{}]", index.empty() ? "" : "at [" + join(index, ", ") + "]: ",
                        join({first, first + width}, ", "));
  }
  return text;
}

class BugReport {
 public:
  BugReport(const Run& run, const Finding& finding, const BugReportParts& parts, const ReportContext& context)
      : run_(run), finding_(finding), parts_(parts), context_(context) {}

  [[nodiscard]] std::string text() const {
    return fmt::format("# {}\n\n### 🐛 Describe the bug\n\n", prose(own_words(finding_.title))) + opening() +
           reproduction() + actual() + expected() + causes() + "### Versions\n\n" + versions();
  }

 private:
  [[nodiscard]] std::string prose(const std::string& text) const {
    return markdown_text(parts_.made_public(text));
  }
  [[nodiscard]] std::string own_words(const std::string& text) const {
    return cell_.driver == "paddle" ? text : in_torch_words(text);
  }
  [[nodiscard]] std::string framework() const {
    return context_.frameworks.contains(cell_.driver) ? context_.frameworks.at(cell_.driver) : cell_.driver;
  }

  [[nodiscard]] std::string opening() const {
    static const Strings harms = {"The result is wrong, and no error is raised.", "A rank hangs.",
                                  "A rank crashes.", "The call raises an exception."};
    std::string text = harms.at(static_cast<std::size_t>(severity_of(finding_.status)));
    if (finding_.kind == FindingKind::regression) {
      text += finding_.unaffected.empty() ? " This is a regression."
                                          : fmt::format(" This is a regression: it works in {} {}.",
                                                        framework(), prose(finding_.unaffected[0]));
    }
    if (finding_.repeatability == kAlways) text += " It happens in every new process group.";
    if (finding_.repeatability == kFlaky) text += " It happens only some of the time.";
    if (finding_.repeatability == kAfter)
      text += fmt::format(" It happens only after rankdiff's case `{}` has run in the same processes.",
                          finding_.after);
    if (cell_.on_stand_in()) text += fmt::format(" It was seen {}, so it may not happen on one.", kOnStandIn);
    return text + "\n\n";
  }

  [[nodiscard]] std::string reproduction() const {
    std::string text =
        "#### To reproduce\n\nThe script starts its own ranks. It exits with 1 while the defect is there, "
        "and "
        "with 0 without it.";
    if (mentions(parts_.script, "runpy.run_path("))
      text += " It first loads a file of the reporter's own from the current folder.";
    if (!finding_.confirmation.empty() && parts_.is_findings_script)
      text += fmt::format(" Here, {}.", prose(finding_.confirmation));
    return text + "\n\n" +
           (parts_.script.size() <= kLongestScript
                ? fenced(parts_.script, finding_.repro.ends_with(".sh") ? "sh" : "python")
                : fmt::format("It is too long to paste: attach `{}`.\n\n", finding_.repro));
  }

  // A traceback is the framework's own text, and stays as it is.
  [[nodiscard]] std::string actual() const {
    std::string detail = clipped(parts_.made_public(finding_.detail), kLongestDetail);
    const std::size_t traceback = finding_.status == name_of(Status::mismatch) ? detail.find("\nrank ") : 0;
    detail = own_words(detail.substr(0, traceback)) + detail.substr(std::min(traceback, detail.size()));
    if (finding_.status == name_of(Status::unsupported) && detail.starts_with("refused, "))
      detail.erase(0, detail.find('\n') + 1);
    std::string text = "#### What happens\n\n";
    if (!parts_.is_findings_script) text += "This is from a longer program that has the same defect.\n\n";
    text += fenced(printable(detail), "text");
    if (finding_.status == name_of(Status::timeout))
      text += fmt::format("In short, {}.\n\n", prose(finding_.diagnosis));
    Strings panels;
    for (const auto& [title, right, seen, differing, marks] : finding_.picture) {
      const bool is_wrong = differing > 0 || right.dtype != seen.dtype || right.shape != seen.shape;
      if (is_wrong && panels.size() < kMostPanelsReported)
        panels.push_back(
            fmt::format("{}\n  expected: {}\n  actual: {}", title, rows_of(right), rows_of(seen)));
    }
    return text + (panels.empty() ? "" : fenced(printable(own_words(join(panels, "\n"))), "text"));
  }

  [[nodiscard]] std::string expected() const {
    std::string text = "#### What should happen\n\n";
    if (finding_.status == name_of(Status::unsupported))
      text += "The call should still return, with this result:\n\n";
    for (const auto& [statement, source] : parts_.rules)
      text += fmt::format("> {}\n\nThat is rankdiff's wording of the rule (source: {}).\n\n",
                          cell_.driver == "paddle" ? statement : in_torch_words(statement), source);
    return text;
  }

  // An entry of the user's own may say what is not for the public.
  [[nodiscard]] std::string causes() const {
    std::string text;
    const auto defect = context_.defects.find(finding_.known);
    if (defect != context_.defects.end() && defect->second.is_shipped) {
      const std::string& link = defect->second.link;
      text +=
          fmt::format("{}{}\n\n", markdown_text(defect->second.reason), link.empty() ? "" : " See " + link);
    }
    if (finding_.blame == kPatch) text += "A patch is at fault: it does not show without the patch.\n\n";
    if (finding_.blame == kEnvironment)
      text += fmt::format("At fault is {}.\n\n", prose(finding_.blame_evidence));
    if (!finding_.layer.empty())
      text += fmt::format("The layer at fault is {}.\n\n", prose(finding_.layer_evidence));
    if (!finding_.model.empty())
      text += fmt::format("The wrong output fits this mistake: {}.\n\n", prose(own_words(finding_.model)));
    if (!finding_.suspects.empty()) {
      text += "These functions have changed, and the failing call enters them. The likeliest come first.\n\n";
      for (std::size_t i = 0; i < std::min(finding_.suspects.size(), kMostSuspectsReported); ++i) {
        const Suspect& suspect = finding_.suspects[i];
        text += fmt::format("{}. {} in {}, line {}\n", i + 1, markdown_code(suspect.name),
                            markdown_code(suspect.file), suspect.line);
      }
      text += "\n";
    }
    return text.empty() ? text : "#### What is known of the cause\n\n" + text;
  }

  // The fields are named as torch's collect_env names them.
  [[nodiscard]] std::string environment() const {
    const Build& build = cell_.build;
    Strings lines;
    const auto add = [&](const std::string& name, const std::string& value) {
      if (!value.empty()) lines.push_back(one_line(name + ": " + value));
    };
    add((cell_.driver == "torch" ? "PyTorch" : framework()) + " version", build.version);
    add("Commit", lower_case(build.commit) == "unknown" ? "" : build.commit);
    add("Python version", build.python_version);
    for (const auto& [name, value] : run_.machine) add(name, value);
    add("Backend", cell_.backend + (cell_.on_stand_in() ? fmt::format(", {}", kOnStandIn)
                                    : cell_.on_gpu()    ? ""
                                                        : ", on the CPU"));
    if (cell_.on_gpu() && !cell_.on_stand_in()) {
      const Evidence& evidence = cell_.evidence;
      add("GPU models and configuration",
          evidence.device + (evidence.kind == "shared_gpu" ? ", shared by the ranks" : ""));
      add("Nvidia driver version", evidence.driver);
      add("NCCL version", evidence.nccl);
    }
    if (!build.packages.empty() || !build.dependencies.empty())
      lines.emplace_back("\nVersions of relevant libraries:");
    for (const auto* packages : {&build.packages, &build.dependencies}) {
      for (const auto& [name, version] : *packages)
        lines.push_back(one_line(fmt::format("{}=={}", name, version)));
    }
    return join(lines, "\n");
  }

  [[nodiscard]] std::string versions() const {
    std::string text = fmt::format("- Affected: {}\n", prose(join(finding_.affected, ", ")));
    if (!finding_.unaffected.empty())
      text += fmt::format("- Not affected: {}\n", prose(join(finding_.unaffected, ", ")));
    return text + "\n" + fenced(environment(), "text") +
           fmt::format("Found by rankdiff {} in {}, of which the smallest is `{}`.\n", run_.program_version,
                       counted(finding_.cases, "generated case"), finding_.minimal);
  }

  const Run& run_;
  const Finding& finding_;
  const BugReportParts& parts_;
  const ReportContext& context_;
  const Cell& cell_ = run_.cell(finding_.cells.at(0))->cell;
};

}  // namespace

std::string bug_report(const Run& run, const Finding& finding, const BugReportParts& parts,
                       const ReportContext& context) {
  return BugReport(run, finding, parts, context).text();
}

}  // namespace rankdiff
