#include "harness/session/repro_folder.h"

#include <fmt/core.h>

#include "cases/suites/catalog.h"
#include "harness/drivers/driver.h"
#include "harness/session/confirmation.h"
#include "harness/session/public_text.h"
#include "harness/tools/explain/rules.h"
#include "reports/writers/bug_report.h"

namespace rankdiff {
namespace {

bool wants_script(const Finding& finding) {
  if (finding.kind != FindingKind::regression && finding.kind != FindingKind::failure) return false;
  if (finding.status == name_of(Status::skipped)) return false;     // no case got as far as running
  return finding.change.empty() && !is_user_case(finding.minimal);  // else the user has the code
}

ScriptRequest request_for(const Cell& cell, const Finding& finding, const Config& config) {
  const Case c = parse_case(finding.minimal);
  const Conventions conventions = driver_named(cell.driver).conventions(cell.backend);
  return {c,
          c.suite().plan(c, conventions),
          conventions,
          finding.title,
          finding.blame == cell.driver ? config.code.preloads : config.code.all_preloads(),
          config.timeout,
          Result{.status = status_named(finding.status).value_or(Status::mismatch),
                 .symptom = finding.symptom,
                 .detail = finding.detail}};
}

// A known defect's own script is easier to read than a whole program.
std::string readable(std::string script, const Finding& finding, const Cell& cell) {
  constexpr int kMostLines = 100;
  const Driver& driver = driver_named(cell.driver);
  if (driver.defect_scripts == nullptr || cell.backend != driver.backends.at(0) ||
      std::ranges::count(script, '\n') <= kMostLines)
    return script;
  const Files scripts = driver.defect_scripts();
  const auto own = scripts.find(finding.known + ".py");
  return own == scripts.end() ? script : own->second;
}

// That which the first difference cites, or else those that the case checks.
std::vector<QuotedRule> rules_broken_by(const Finding& finding, const Cell& cell) {
  std::vector<Rule> rules = rules_named({split(finding.detail, ':')[0]});
  if (rules.empty()) {
    const Case c = parse_case(finding.minimal);
    const Plan plan = c.suite().plan(c, driver_named(cell.driver).conventions(cell.backend));
    rules = rules_named({plan.must_refuse.empty() && !plan.checks.empty() ? plan.checks[0].rule
                                                                          : split(plan.must_refuse, ':')[0]});
  }
  std::vector<QuotedRule> quoted;
  for (const Rule& rule : rules)
    quoted.push_back({rule.statement, rule.source == "docs" ? "the function's docstring" : rule.source});
  return quoted;
}

BugReportParts parts_of_report(const Finding& finding, const Cell& cell, const std::string& script) {
  const std::string shortest = readable(script, finding, cell);
  return {public_script(shortest), shortest == script, rules_broken_by(finding, cell), public_text};
}

// Any interpreter will do, and the machine need have none but the builds'.
std::string any_python(const std::vector<Provided>& builds) {
  for (const Provided& build : builds) {
    if (!build.source.is_library && fs::is_regular_file(build.source.python)) return build.source.python;
  }
  return "python3";
}

// The script of each finding that has one. A run keeps its results even if none can be written.
std::map<Finding*, std::string> scripts_of(Run& run, const Config& config, const std::string& python) {
  std::map<std::string, std::pair<std::vector<Finding*>, std::vector<ScriptRequest>>> by_driver;
  for (Finding& finding : run.findings) {
    if (!wants_script(finding)) continue;
    const Cell& cell = run.cell(finding.cells.at(0))->cell;
    by_driver[cell.driver].first.push_back(&finding);
    by_driver[cell.driver].second.push_back(request_for(cell, finding, config));
  }
  std::map<Finding*, std::string> texts;
  for (const auto& [driver, wanted] : by_driver) {
    try {
      const std::vector<Script> scripts = scripts_for(driver_named(driver), wanted.second, python);
      for (std::size_t i = 0; i < scripts.size(); ++i) {
        Finding& finding = *wanted.first[i];
        // A regression keeps the script of its case, which is what confirms it.
        if (scripts[i].problem.empty())
          texts[&finding] = finding.kind == FindingKind::regression
                                ? scripts[i].text
                                : readable(scripts[i].text, finding, run.cell(finding.cells.at(0))->cell);
        else
          fmt::print(stderr, "rankdiff: no script for {}: {}", finding.minimal, scripts[i].problem);
      }
    } catch (const RunError& error) {
      fmt::print(stderr, "rankdiff: no scripts were written: {}\n", error.what());
    }
  }
  return texts;
}

}  // namespace

void write_repro_folder(const fs::path& run_folder, Run& run, const Config& config,
                        const ReportContext& context, const std::vector<Provided>& builds) {
  std::map<std::string, std::string> scripts;  // builds that show a defect alike share its files
  for (const auto& [owner, script] : scripts_of(run, config, any_python(builds))) {
    Finding& finding = *owner;
    const std::string stem =
        "repro/" +
        (finding.known.empty() ? context.subject_of(finding.minimal) + "-" + finding.status : finding.known);
    std::string name = stem;
    for (int copy = 2; scripts.contains(name) && scripts[name] != script; ++copy)
      name = fmt::format("{}-{}", stem, copy);
    finding.repro = name + driver_named(run.cell(finding.cells.at(0))->cell.driver).script_suffix();
    finding.bug_report = name + ".md";
    if (!scripts.emplace(name, script).second) continue;
    fs::create_directories(run_folder / "repro");
    write_file(run_folder / finding.repro, script);
  }
  confirm_regressions(run, run_folder, builds, config);
  for (const Finding& finding : run.findings) {
    const auto script = scripts.find(fs::path(finding.bug_report).replace_extension().string());
    if (script == scripts.end()) continue;
    const BugReportParts parts =
        parts_of_report(finding, run.cell(finding.cells.at(0))->cell, script->second);
    write_file(run_folder / finding.bug_report, bug_report(run, finding, parts, context));
    scripts.erase(script);
  }
}

}  // namespace rankdiff
