// rankdiff run
#include <fmt/core.h>

#include <algorithm>

#include "harness/cli/baseline.h"
#include "harness/cli/commands.h"
#include "harness/cli/known.h"
#include "harness/cli/output_folder.h"
#include "harness/cli/repro_folder.h"
#include "harness/cli/skip_code.h"
#include "harness/cli/start.h"
#include "harness/runner/execution.h"
#include "harness/triage/triage.h"
#include "matrix/interrupt.h"
#include "reference/revision.h"
#include "reports/analysis.h"
#include "reports/store.h"

#include "harness/cli/user_cases.h"
#include "harness/scan/scan.h"

namespace rankdiff {
namespace {

// Tells whether --resume is asked to continue the same work.
std::string fingerprint_of(const Invocation& invocation) {
  const Config& config = invocation.config;
  Strings loaded = config.code.all_preloads();
  loaded.insert(loaded.end(), config.code.cases.begin(), config.code.cases.end());
  std::string text = fmt::format("{}\n{}\n{}\n{}\n{}/{}\n{}", join(config.selectors, " "),
                                 join(config.cases, " "), config.tier, config.seed.value_or(-1),
                                 invocation.share.index, invocation.share.count, join(loaded, " "));
  for (const std::string& preload : loaded) {
    const fs::path file = fs::exists(preload) ? preload : preload.substr(0, preload.rfind(':'));
    if (file.is_absolute()) text += read_file(file);
  }
  return fmt::format("{:016x}", stable_hash(text));
}

Run plan_run(const Invocation& invocation, const Execution& execution, const std::vector<Started>& started) {
  Run run{RANKDIFF_VERSION, kSpecificationRevision, fingerprint_of(invocation)};
  run.started = time_of_start();
  run.named = !invocation.config.selectors.empty() || !invocation.config.cases.empty();
  for (const Started& entry : started) {
    for (Cell& cell : plan_cells(invocation.config, entry.probe, execution.worlds_of(entry.probe.driver)))
      run.cells.push_back({std::move(cell)});
  }
  return run;
}

// One for each that the user named.
std::vector<Build> labelled_builds(const std::vector<Started>& started) {
  Run named;
  for (const Started& entry : started) named.cells.push_back({{entry.probe.build}});
  return named.builds();
}

// Takes over what an earlier attempt finished. What it skipped is tried again.
void take_over(Run& run, Run earlier, const fs::path& folder) {
  std::erase_if(earlier.cells, [](const CellResults& entry) { return entry.cell.driver == kScan; });
  const auto same = [](const CellResults& a, const CellResults& b) {
    const Build& old = b.cell.build;
    return a.cell.setting() == b.cell.setting() &&
           (a.cell.evidence.nccl == b.cell.evidence.nccl || b.cell.evidence.nccl.empty()) &&
           (!old.problem.empty() ||
            (a.cell.id() == b.cell.id() && a.cell.build.versions() == old.versions() &&
             a.cell.build.commit == old.commit));
  };
  if (earlier.request != run.request || earlier.specification != run.specification ||
      earlier.program_version != run.program_version || !std::ranges::equal(run.cells, earlier.cells, same)) {
    throw UsageError(fmt::format(
        "'{}' was started with other builds, cases or preloads; repeat those, or choose another --out",
        folder.string()));
  }
  if (!earlier.started.empty()) run.started = earlier.started;
  for (std::size_t i = 0; i < run.cells.size(); ++i) {
    run.cells[i].results = std::move(earlier.cells[i].results);
    std::erase_if(run.cells[i].results,
                  [](const auto& entry) { return entry.second.status == Status::skipped; });
  }
}

// Finds the findings, and then shrinks them on the builds, which are still up.
void conclude(Run& run, const Run* baseline, const Config& config, const DefectList& defects,
              const Contexts& contexts, const RunWriter& writer) {
  const Knowledge knowledge = knowledge_of(defects);
  const std::vector<Lead> leads = analyse(run, baseline, knowledge);
  audit_entries(run, defects);
  if (leads.empty() || config.shrink == 0 || interrupted()) return;
  writer.write_report(run);  // the verdict is safe, whatever happens next
  fmt::print(stderr, "shrinking {}\n", counted(leads.size(), "failure"));
  run.investigations = investigate(leads, run, contexts, jobs_of(config), config.shrink);
  if (const std::size_t left = analyse(run, baseline, knowledge).size(); left > 0) {
    run.caveats.push_back(
        fmt::format("{} could not be shrunk and confirmed, so one cause may show as several findings; "
                    "--shrink gives more time",
                    counted(left, "failure")));
  }
}

void add_pictures(Run& run, const Contexts& contexts) {
  for (Finding& finding : run.findings) {
    if (finding.kind == FindingKind::fixed || finding.status != name_of(Status::mismatch)) continue;
    for (const std::string& id : finding.cells) {
      const Cell& cell = run.cell(id)->cell;
      if (finding.picture.empty() && contexts.contains(cell.server()))
        finding.picture = contexts.at(cell.server())->picture_of(cell.backend, finding.minimal);
    }
  }
}

}  // namespace

ExitCode run_command(const Invocation& invocation) {
  // Everything that the user can get wrong is checked before the first slow step.
  const Config& config = invocation.config;
  Request request = request_of(invocation);
  std::optional<Selection> selection;
  if (config.code.cases.empty()) selection.emplace(request);  // else only the builds know all the cases
  check_output_folder(invocation);
  const DefectList defects = defects_of(config);
  const std::optional<Run> baseline = baseline_of(invocation, defects);

  catch_interrupts();
  const std::vector<Provided> provided = provide_builds(config);
  const std::vector<Started> started = start_builds(config, provided);
  Contexts contexts;
  std::map<std::pair<std::string, bool>, BuildContext*> latest;  // by driver, with and without the patches
  std::vector<Coverage> drivers;
  for (const auto& [probe, server, second] : started) {
    if (!probe.build.problem.empty()) tell(probe.build.problem);
    if (server) {
      auto& context = contexts[Cell{probe.build, probe.driver}.server()] =
          std::make_unique<BuildContext>(*server, config.timeout, defects.defects);
      context->second_server = second.get();
      context->earlier = std::exchange(latest[{probe.driver, probe.build.stock_of.empty()}], context.get());
    }
    if (std::ranges::count(drivers, probe.driver, &Coverage::driver) == 0)
      drivers.push_back(driver_named(probe.driver));
  }
  // A history records such a night too, or its dashboard would still show the one before.
  if (config.history.empty() &&
      std::ranges::none_of(started, [](const Started& entry) { return entry.server || entry.probe.fault; }))
    return ExitCode::not_run;
  request.user_cases = user_cases_of(config, started, baseline);
  if (!selection) selection.emplace(request);
  selection->narrow_to(drivers);
  std::optional<ScanAnswer> scan;
  if (!config.sources.empty()) scan.emplace(config.sources, pythons_of(provided));
  const Execution execution(*selection, drivers, jobs_of(config));

  const auto [folder, lock] = claim_output_folder(invocation);
  Run run = plan_run(invocation, execution, started);
  if (invocation.resume && holds_a_run(folder)) take_over(run, load_run(folder), folder);
  match_again(run, defects);
  if (scan) scan->add_to(run, labelled_builds(started));
  RunWriter writer(folder, run);
  try {
    execution.run(run, contexts, writer);
    run.complete = true;
  } catch (const Interrupted& interruption) {
    tell(interruption.what());
  }

  conclude(run, baseline ? &*baseline : nullptr, config, defects, contexts, writer);
  add_pictures(run, contexts);
  write_repro_folder(folder, run, config, knowledge_of(defects));
  const ExitCode code = publish(run, writer, folder, config);
  if (code == ExitCode::not_run && invocation.skip_code &&
      only_lacks_something(run, plan_run(invocation, execution, started), baseline ? &*baseline : nullptr))
    return static_cast<ExitCode>(*invocation.skip_code);
  return code;
}

}  // namespace rankdiff
