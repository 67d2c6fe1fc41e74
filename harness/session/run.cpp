// rankdiff run
#include <fmt/core.h>

#include <algorithm>
#include <future>

#include "harness/exec/scheduling/execution.h"
#include "harness/session/baseline.h"
#include "harness/session/change_coverage.h"
#include "harness/session/conclusion.h"
#include "harness/session/known.h"
#include "harness/session/machine.h"
#include "harness/session/next_steps.h"
#include "harness/session/output_folder.h"
#include "harness/session/publish.h"
#include "harness/session/repro_folder.h"
#include "harness/session/resume.h"
#include "harness/session/run.h"
#include "harness/session/search_order.h"
#include "harness/session/skip_code.h"
#include "harness/session/slurm/slurm.h"
#include "harness/session/start.h"
#include "harness/session/user_cases.h"
#include "harness/tools/scan/scan.h"
#include "matrix/os/interrupt.h"
#include "matrix/os/process.h"
#include "reference/revision.h"
#include "reports/store/store.h"

namespace rankdiff {
namespace {

Run plan_run(const Invocation& invocation, const Execution& execution, const std::vector<Started>& started) {
  const Config& config = invocation.config;
  Run run{RANKDIFF_VERSION, kSpecificationRevision};
  run.revisions = suite_revisions();
  identify(run, invocation);
  run.started = time_of_start();
  run.named = !config.selectors.empty() || !config.cases.empty();
  for (const Started& entry : started) {
    for (Cell& cell : plan_cells(config, entry.probe, execution.worlds_of(entry.probe.driver))) {
      if (!invocation.only || invocation.only == std::pair(cell.backend, cell.world))
        run.cells.push_back({std::move(cell)});
    }
  }
  return run;
}

void check_placing(const Invocation& invocation, const Selection& selection) {
  const Config& config = invocation.config;
  const int world = invocation.only ? invocation.only->second : selection.counts().rbegin()->first;
  if (world > kMostRanksAHost * config.hosts)
    throw UsageError(fmt::format("world size {} is more than {} ranks a host; spread it with --hosts", world,
                                 kMostRanksAHost));
  if (config.on_slurm()) return;
  if (config.hosts > 1 && variable("SLURM_JOB_ID").empty())
    throw UsageError("--hosts needs a Slurm allocation; add --executor slurm, or run under salloc or sbatch");
}

// One for each that the user named.
std::vector<Build> labelled_builds(const std::vector<Started>& started) {
  Run named;
  for (const Started& entry : started) named.cells.push_back({{entry.probe.build}});
  return named.builds();
}

}  // namespace

ExitCode run_command(const Invocation& invocation) {
  // Everything that the user can get wrong is checked before anything is installed.
  const Config& config = invocation.config;
  check_output_folder(invocation);
  check_scannable(config.sources);
  const DefectList defects = defects_of(config);
  const StoredBaseline baseline = baseline_of(invocation, defects);
  Request request = request_of(invocation);
  std::vector<Provided> provided;
  const bool installs =
      !config.requirements.empty() || std::ranges::any_of(config.builds, [](const BuildSource& build) {
        return build.spec || build.needs_packages();
      });
  // Generating the cases and importing the framework take seconds each.
  auto starting = std::async(installs || config.hosts > 1 ? std::launch::deferred : std::launch::async, [&] {
    catch_interrupts();
    return start_builds(config, provided = provide_builds(config));
  });
  std::optional<Selection> selection;
  if (!config.code.has_cases())
    check_placing(invocation, selection.emplace(request));  // else only the builds know all the cases

  const std::vector<Started> started = starting.get();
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
  const bool has_a_build =
      std::ranges::any_of(started, [](const Started& entry) { return entry.server || entry.probe.fault; });
  if (!has_a_build && config.history.empty()) return ExitCode::not_run;
  request.user_cases = user_cases_of(config, started, baseline.run);
  if (!selection) check_placing(invocation, selection.emplace(request));
  selection->narrow_to(drivers);
  std::optional<ScanAnswer> scan;
  if (!config.sources.empty() && has_a_build)
    scan.emplace(config.sources, pythons_of(provided), variables_of(provided));
  const Execution execution(*selection, drivers, {jobs_of(config), config.jobs.value_or(1)});

  const auto [folder, lock] = claim_output_folder(invocation);
  for (auto& [server, context] : contexts) context->run_folder = folder;
  Run run = plan_run(invocation, execution, started);
  if (invocation.resume && holds_a_run(folder)) take_over(run, load_run(folder), folder);
  match_again(run, defects);
  for (const CellResults& entry : run.cells) {
    if (contexts.contains(entry.cell.server()))
      contexts.at(entry.cell.server())->recall_entered(entry.results);
  }
  if (scan) scan->add_to(run, labelled_builds(started));
  run.flags = flags_of(invocation, run, provided);
  run.machine = describe_machine();
  SourceReader reader(newest_python(run, provided));
  start_coverage(run, reader);
  const bool searches = config.search > 0 && !config.on_slurm() && has_a_build;  // there, the tasks do
  if (searches) trace_for_search(run);
  RunWriter writer(folder, run);
  Herald herald(run, defects.defects);
  try {
    if (config.on_slurm()) {
      run_on_slurm(run, invocation, provided, *selection, execution, folder);
      writer = RunWriter(folder, run);
    }
    execution.run(run, contexts, writer, herald);
    if (searches)
      search_for_defects(run, contexts, *selection, writer, herald,
                         search_order_of(invocation, run, baseline, reader));
    run.complete = true;
  } catch (const Interrupted& interruption) {
    tell(interruption.what());
    if (config.on_slurm()) writer = RunWriter(folder, run);
  }

  if (config.on_slurm()) contexts.clear();  // no case runs where the tasks were submitted
  finish_coverage(run, reader);
  conclude(run, baseline.view(), config, defects, contexts, writer, &reader);
  write_repro_folder(folder, run, config, report_context_of(defects),
                     config.on_slurm() ? std::vector<Provided>() : provided);
  const ExitCode code = publish(run, writer, folder, config);
  if (code == ExitCode::not_run && invocation.skip_code &&
      only_lacks_something(run, plan_run(invocation, execution, started), baseline.view().run))
    return static_cast<ExitCode>(*invocation.skip_code);
  return code;
}

}  // namespace rankdiff
