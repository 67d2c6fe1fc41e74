// rankdiff run
#include <fmt/core.h>

#include <algorithm>

#include "harness/cli/commands.h"
#include "harness/cli/known.h"
#include "harness/cli/output_folder.h"
#include "harness/cli/repro_folder.h"
#include "harness/cli/start.h"
#include "harness/runner/progress.h"
#include "harness/runner/scheduler.h"
#include "harness/triage/triage.h"
#include "matrix/interrupt.h"
#include "reference/revision.h"
#include "reports/analysis.h"
#include "reports/store.h"
#include "reports/terminal.h"

namespace rankdiff {
namespace {

// Tells whether --resume is asked to continue the same work.
std::string fingerprint_of(const Invocation& invocation) {
  const Config& config = invocation.config;
  std::string text = fmt::format("{}\n{}\n{}\n{}\n{}/{}\n{}", join(config.selectors, " "),
                                 join(config.cases, " "), config.tier, config.seed.value_or(-1),
                                 invocation.share.index, invocation.share.count, join(config.preloads, " "));
  for (const std::string& preload : config.preloads) {
    const fs::path file = fs::exists(preload) ? preload : preload.substr(0, preload.rfind(':'));
    if (file.is_absolute()) text += read_file(file);
  }
  return fmt::format("{:016x}", stable_hash(text));
}

Run plan_run(const Invocation& invocation, const Selection& selection, const std::vector<Probe>& probes) {
  std::vector<int> worlds;
  for (const auto& [world, count] : selection.counts()) worlds.push_back(world);
  Run run{RANKDIFF_VERSION, kSpecificationRevision, fingerprint_of(invocation)};
  run.named = !invocation.config.selectors.empty() || !invocation.config.cases.empty();
  for (const Probe& probe : probes) {
    for (Cell& cell : plan_cells(invocation.config, probe, worlds)) run.cells.push_back({std::move(cell)});
  }
  return run;
}

// Takes over what an earlier attempt finished. What it skipped is tried again.
void take_over(Run& run, Run earlier, const fs::path& folder) {
  const auto same = [](const CellResults& a, const CellResults& b) {
    const Build& old = b.cell.build;
    return a.cell.setting() == b.cell.setting() &&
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
  for (std::size_t i = 0; i < run.cells.size(); ++i) {
    run.cells[i].results = std::move(earlier.cells[i].results);
    std::erase_if(run.cells[i].results,
                  [](const auto& entry) { return entry.second.status == Status::skipped; });
  }
}

class Execution {
 public:
  Execution(const Config& config, const Selection& selection, Run& run, RunWriter& writer)
      : config_(config), selection_(selection), run_(run), writer_(writer), progress_(cases_left()) {}

  // `context` is null for an unusable build.
  void run_build(const Build& build, BuildContext* context) {
    for (CellResults& entry : run_.cells) {
      if (entry.cell.build.label != build.label) continue;
      if (context != nullptr && entry.cell.skip_reason.empty()) {
        run_cases(*context, entry);
      } else {
        skip_cases(entry);
      }
    }
  }

 private:
  [[nodiscard]] std::size_t cases_left() const {
    std::size_t total = 0;
    for (const CellResults& entry : run_.cells) {
      if (entry.cell.skip_reason.empty())
        total += selection_.counts().at(entry.cell.world) - entry.results.size();
    }
    return total;
  }

  void record(CellResults& entry, Result result) {
    writer_.append(result);
    Result& slot = entry.results[result.case_id];
    slot = std::move(result);
  }

  void skip_cases(CellResults& entry) {
    selection_.for_each(entry.cell.world, [&](const Case& c) {
      if (!entry.results.contains(c.id())) record(entry, skipped(c, entry.cell, entry.cell.skip_reason));
    });
  }

  void run_cases(BuildContext& context, CellResults& entry) {
    std::set<std::string> done;  // a copy, since the workers add to the results
    for (const auto& [id, result] : entry.results) done.insert(id);
    const auto cases = [&](const CaseVisitor& visit) {
      selection_.for_each(entry.cell.world, [&](const Case& c) {
        if (!done.contains(c.id())) visit(c);
      });
    };
    const std::string breakdown = run_cell(context, entry.cell, jobs_of(config_), cases, [&](Result result) {
      progress_.count(result);
      record(entry, std::move(result));
    });
    entry.cell.skip_reason = breakdown;
    entry.cell.required =
        entry.cell.required || !breakdown.empty();  // a cell that broke is never a quiet skip
    progress_.finish_cell(entry.cell.id());
  }

  const Config& config_;
  const Selection& selection_;
  Run& run_;
  RunWriter& writer_;
  Progress progress_;
};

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

}  // namespace

ExitCode run_command(const Invocation& invocation) {
  // Everything that the user can get wrong is checked before the first slow step.
  const Config& config = invocation.config;
  const Selection selection(request_of(invocation));
  check_output_folder(invocation);
  const DefectList defects = defects_of(config);
  std::optional<Run> baseline;
  if (!config.baseline.empty())
    match_again(baseline.emplace(last_build_of(load_run(config.baseline))), defects);

  catch_interrupts();
  StartedBuilds started = start_builds(config);
  for (const Probe& probe : started.probes) {
    if (!probe.build.problem.empty()) tell(probe.build.problem);
  }
  if (std::ranges::all_of(started.servers, std::logical_not<>())) return ExitCode::not_run;

  const auto [folder, lock] = claim_output_folder(invocation);
  Run run = plan_run(invocation, selection, started.probes);
  if (invocation.resume && holds_a_run(folder)) take_over(run, load_run(folder), folder);
  match_again(run, defects);
  RunWriter writer(folder, run);
  Contexts contexts;
  try {
    Execution execution(config, selection, run, writer);
    for (std::size_t i = 0; i < started.servers.size(); ++i) {
      const Build& build = started.probes[i].build;
      if (started.servers[i])
        contexts[build.label] =
            std::make_unique<BuildContext>(*started.servers[i], config.timeout, defects.defects);
      execution.run_build(build, started.servers[i] ? contexts[build.label].get() : nullptr);
    }
    run.complete = true;
  } catch (const Interrupted& interruption) {
    tell(interruption.what());
  }

  conclude(run, baseline ? &*baseline : nullptr, config, defects, contexts, writer);
  write_repro_folder(folder, run, config, knowledge_of(defects));
  writer.write_report(run);
  const Policy policy{config.strict, config.fail_on};
  fmt::print("{}The results are in {}\n", terminal_summary(run, policy, folder.string()), folder.string());
  return exit_code_of(run, policy);
}

}  // namespace rankdiff
