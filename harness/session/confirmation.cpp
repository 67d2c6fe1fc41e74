#include "harness/session/confirmation.h"

#include <fmt/core.h>

#include "cases/suites/catalog.h"
#include "harness/drivers/native/torch_home.h"
#include "harness/exec/ranks/channels.h"
#include "harness/exec/scheduling/parallel.h"
#include "matrix/os/interrupt.h"
#include "matrix/os/process.h"
#include "reports/analysis/earlier_builds.h"

namespace rankdiff {
namespace {

constexpr double kLeastSecondsForScripts = 120;
constexpr const char* kHandoverVariable = "RANKDIFF_CHECKPOINT";

enum class ScriptOutcome { passes, fails, could_not_be_tested };

std::string in_words(ScriptOutcome outcome) {
  return Strings{"passes", "fails", "could not be tested"}.at(static_cast<std::size_t>(outcome));
}

// A script ends its own ranks when their time is up. One that is broken exits with 1 too, but without a
// verdict.
ScriptOutcome run_script(const fs::path& script, const Driver& driver, const BuildSource& build,
                         const std::string& handover) {
  const TemporaryFolder scratch;
  Strings command = {"env", "TMPDIR=" + scratch.path().string(),
                     fmt::format("{}={}", kHandoverVariable, handover)};
  if (driver.has_python()) {
    command.insert(command.end(), {build.python, "-B", script.string()});
  } else {
    command.insert(
        command.end(),
        {"sh", script.string(),
         find_torch_home({build.python, {}, scratch.path(), build.env}).lib.parent_path().string()});
  }
  const Finished finished = run_to_end(command, 1 << 20, build.env);
  if (finished.succeeded) return ScriptOutcome::passes;
  return mentions(finished.output, "FAIL: ") ? ScriptOutcome::fails : ScriptOutcome::could_not_be_tested;
}

void confirm(Finding& finding, const Run& run, const fs::path& run_folder,
             const std::vector<Provided>& builds) {
  const std::vector<Build> row = run.builds();
  const auto position_of = [&](const std::string& label) {
    return std::ranges::find(row, label, &Build::label) - row.begin();
  };
  const Cell& cell = run.cell(finding.cells.at(0))->cell;
  const Driver& driver = driver_named(cell.driver);
  const Case c = parse_case(finding.minimal);
  const bool crosses_builds = c.suite().plan(c, driver.conventions(cell.backend)).crosses_builds();
  const TemporaryFolder shared;
  const auto run_on = [&](std::ptrdiff_t position) {
    return run_script(fs::absolute(run_folder / finding.repro), driver, builds.at(position).source,
                      crosses_builds ? (shared.path() / "checkpoint").string() : "");
  };

  const bool has_old = earlier_cell_in_run(run, finding) != nullptr;
  const ScriptOutcome before = has_old ? run_on(position_of(finding.baseline)) : ScriptOutcome::passes;
  const ScriptOutcome after = run_on(position_of(finding.build));
  finding.confirmed = before == ScriptOutcome::passes && after == ScriptOutcome::fails;
  if (!has_old) {
    finding.confirmation =
        fmt::format("its script {} on {}; the baseline is stored, so it was not checked there",
                    in_words(after), finding.build);
    return;
  }
  finding.confirmation = fmt::format(
      "its script {} on {} and {} on {}{}", in_words(before), finding.baseline, in_words(after),
      finding.build,
      crosses_builds ? fmt::format(", in that order and with {} set to one new folder", kHandoverVariable)
                     : "");
}

}  // namespace

void confirm_regressions(Run& run, const fs::path& run_folder, const std::vector<Provided>& builds,
                         const Config& config) {
  std::vector<Finding*> regressions;
  bool on_gpus = false;
  for (Finding& finding : run.findings) {
    if (finding.kind != FindingKind::regression || finding.repro.empty() || finding.confirmed) continue;
    finding.confirmation = "its script was not run";
    const Cell& cell = run.cell(finding.cells.at(0))->cell;
    if (driver_named(cell.driver).api == Api::nccl) continue;  // its scripts only call rankdiff again
    regressions.push_back(&finding);
    on_gpus = on_gpus || cell.on_gpu();
  }
  if (regressions.empty() || builds.empty() || interrupted()) return;
  fmt::print(stderr, "confirming {} by script\n", counted(regressions.size(), "regression"));
  const Clock::time_point deadline = seconds_from_now(std::max(config.shrink, kLeastSecondsForScripts));
  for_each_in_parallel(regressions.size(), on_gpus ? 1 : jobs_of(config), [&](std::size_t i) {
    Finding& finding = *regressions[regressions.size() - 1 - i];  // the builds that gate come last
    try {
      if (Clock::now() < deadline) confirm(finding, run, run_folder, builds);
      if (!finding.confirmed) finding.confirmation += "; --shrink gives more time";
    } catch (const std::exception& error) {
      finding.confirmation += fmt::format(": {}", error.what());
    }
  });
}

}  // namespace rankdiff
