#include "reports/writers/bug_report.h"

#include <fmt/core.h>

#include <regex>

#include "reports/analysis/blame.h"
#include "reports/writers/markdown.h"

namespace rankdiff {
namespace {

constexpr std::size_t kLongestScript = 50000;  // GitHub takes 65,536 characters
constexpr std::size_t kLongestDetail = 6000;

// A report is for pasting in public, so it keeps of each path only what lies inside the package.
std::string without_folders(const std::string& detail) {
  static const std::regex folders(R"re(File "/(.*/(site|dist)-packages/|[^"]*/))re");
  Strings lines = split(clipped(detail, kLongestDetail), '\n');
  for (std::string& line : lines) line = std::regex_replace(line, folders, "File \"");
  return join(lines, "\n");
}

std::string versions_of(const Run& run, const Finding& finding, const ReportContext& context) {
  std::string text = fmt::format("- Affected: {}\n", markdown_text(join(finding.affected, ", ")));
  if (!finding.unaffected.empty())
    text += fmt::format("- Not affected: {}\n", markdown_text(join(finding.unaffected, ", ")));
  if (const CellResults* entry = run.cell(finding.cells.at(0))) {
    const Build& build = entry->cell.build;
    const std::string& driver = entry->cell.driver;
    text +=
        fmt::format("- Seen with {} {}{}, Python {}, the {} backend\n",
                    context.frameworks.contains(driver) ? context.frameworks.at(driver) : driver,
                    markdown_text(build.versions()),
                    build.commit.empty() ? "" : " (commit " + markdown_text(build.commit) + ")",
                    build.python_version.empty() ? "not used" : build.python_version, entry->cell.backend);
    const Evidence& evidence = entry->cell.evidence;
    if (entry->cell.on_gpu())
      text += fmt::format("- On {}{}, driver {}, NCCL {}\n", markdown_text(evidence.device),
                          evidence.kind == "shared_gpu" ? ", shared by the ranks" : "", evidence.driver,
                          evidence.nccl);
  }
  return text;
}

}  // namespace

std::string bug_report(const Run& run, const Finding& finding, const std::string& script,
                       const ReportContext& context) {
  std::string text = fmt::format("# {}\n\n", markdown_text(finding.title));
  if (finding.kind == FindingKind::regression) text += "This is a regression. ";
  text += fmt::format("It shows in {}. The smallest is `{}`", counted(finding.cases, "generated case"),
                      finding.minimal);
  text += finding.repeatability == kAlways  ? ", which fails in every fresh process group.\n\n"
          : finding.repeatability == kFlaky ? ", which fails only some of the time.\n\n"
          : finding.repeatability == kAfter
              ? fmt::format(", which fails only after `{}` has run in the same processes.\n\n", finding.after)
              : ".\n\n";
  const auto defect = context.defects.find(finding.known);
  if (defect != context.defects.end()) {
    const std::string& link = defect->second.link;
    text += fmt::format("{}{}\n\n", defect->second.reason, link.empty() ? "" : " See " + link);
  }

  text += "## What happens\n\n" + fenced(printable(without_folders(finding.detail)), "text");
  if (finding.status == name_of(Status::timeout))
    text += fmt::format("In short, {}.\n\n", markdown_text(finding.diagnosis));
  if (finding.blame == kPatch) text += "A patch is at fault: it does not show without the patch.\n\n";
  if (finding.blame == kEnvironment)
    text += fmt::format("At fault is {}.\n\n", markdown_text(finding.blame_evidence));
  if (!finding.layer.empty())
    text += fmt::format("The layer at fault is {}.\n\n", markdown_text(finding.layer_evidence));
  if (!markdown_text(finding.model).empty())
    text += fmt::format("The wrong output fits this mistake: {}.\n\n", markdown_text(finding.model));
  text +=
      "## To reproduce\n\nThe script starts its own ranks. It exits with 1 while the defect is there, and "
      "with 0 without it.\n\n";
  if (!finding.confirmation.empty())
    text += fmt::format("Here, {}.\n\n", markdown_text(finding.confirmation));
  text += script.size() <= kLongestScript
              ? fenced(script, finding.repro.ends_with(".sh") ? "sh" : "python")
              : fmt::format("It is too long to paste: attach `{}`.\n\n", finding.repro);
  return text + "## Versions\n\n" + versions_of(run, finding, context) +
         fmt::format("- Found by rankdiff {}\n", run.program_version);
}

}  // namespace rankdiff
