#include "harness/session/repro_folder.h"

#include <fmt/core.h>

#include "cases/suites/catalog.h"
#include "harness/drivers/driver.h"
#include "harness/session/confirmation.h"
#include "reports/writers/bug_report.h"

namespace rankdiff {
namespace {

// A script stays short by leaving the guards out, unless they are what shows the failure.
bool concerns_memory(const Finding& finding) { return finding.detail.find("M1: ") != std::string::npos; }

std::string script_of(const Cell& cell, const Finding& finding, const Config& config) {
  const Case c = parse_case(finding.minimal);

  const Conventions conventions = driver_named(cell.driver).conventions(cell.backend);
  return script_for(
      driver_named(cell.driver),
      {c, c.suite().plan(c, conventions), conventions, finding.title,
       finding.blame == cell.driver ? config.code.preloads : config.code.all_preloads(), config.timeout,
       concerns_memory(finding), finding.status == name_of(Status::unsupported)});
}

}  // namespace

void write_repro_folder(const fs::path& run_folder, Run& run, const Config& config,
                        const ReportContext& context, const std::vector<Provided>& builds) {
  std::map<std::string, std::string> scripts;  // builds that show a defect alike share its files
  for (Finding& finding : run.findings) {
    if (finding.kind != FindingKind::regression && finding.kind != FindingKind::failure) continue;
    if (finding.status == name_of(Status::skipped)) continue;                // no case got as far as running
    if (!finding.change.empty() || is_user_case(finding.minimal)) continue;  // the user has the code
    const Cell& cell = run.cell(finding.cells.at(0))->cell;
    const std::string script = script_of(cell, finding, config);
    const std::string stem =
        "repro/" +
        (finding.known.empty() ? context.subject_of(finding.minimal) + "-" + finding.status : finding.known);
    std::string name = stem;
    for (int copy = 2; scripts.contains(name) && scripts[name] != script; ++copy)
      name = fmt::format("{}-{}", stem, copy);
    finding.repro = name + driver_named(cell.driver).script_suffix;
    finding.bug_report = name + ".md";
    if (!scripts.emplace(name, script).second) continue;
    fs::create_directories(run_folder / "repro");
    write_file(run_folder / finding.repro, script);
  }
  confirm_regressions(run, run_folder, builds, config);
  for (const Finding& finding : run.findings) {
    const auto script = scripts.find(fs::path(finding.bug_report).replace_extension().string());
    if (script == scripts.end()) continue;
    write_file(run_folder / finding.bug_report, bug_report(run, finding, script->second, context));
    scripts.erase(script);
  }
}

}  // namespace rankdiff
