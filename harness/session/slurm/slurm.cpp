#include "harness/session/slurm/slurm.h"

#include <fmt/core.h>

#include <set>

#include "harness/session/output_folder.h"
#include "harness/session/slurm/arrays.h"
#include "matrix/os/interrupt.h"
#include "matrix/os/process.h"
#include "reports/store/merge.h"

namespace rankdiff {
namespace {

bool needs_a_node(const CellResults& entry) {
  return entry.cell.driver != kScan && entry.cell.skip_reason.empty();
}

std::vector<Task> tasks_for(const Run& run, const Invocation& invocation, const std::vector<Provided>& builds,
                            const Selection& selection, const fs::path& folder) {
  const Config& config = invocation.config;
  std::set<std::pair<std::string, int>> kinds;
  for (const CellResults& entry : run.cells) {
    if (needs_a_node(entry)) kinds.emplace(entry.cell.backend, entry.cell.world);
  }
  Task task{.baseline = config.baseline};
  for (const Provided& build : builds) task.locations.push_back(build.source.python);
  std::vector<Task> tasks;
  for (const auto& kind : kinds) {
    std::tie(task.backend, task.world) = kind;
    std::set<int> parts;  // that hold a case
    selection.for_each(task.world, [&](const Case& c) {
      for (int part = 0; part < config.split && std::ssize(parts) < config.split; ++part) {
        if (!parts.contains(part) && invocation.share.cut(part, config.split).holds(c.id()))
          parts.insert(part);
      }
    });
    for (const int part : parts) {
      task.share = invocation.share.cut(part, config.split);
      task.folder = folder / fmt::format("{}-w{}-{}of{}", task.backend, task.world, part + 1, config.split);
      tasks.push_back(task);
    }
  }
  return tasks;
}

// Whether the run has none of its cases left to do.
bool is_done(const Task& task, const Run& run, const Selection& selection) {
  bool done = true;
  for (const CellResults& entry : run.cells) {
    if (!needs_a_node(entry) || entry.cell.backend != task.backend || entry.cell.world != task.world)
      continue;
    selection.for_each(task.world, [&, &driver = driver_named(entry.cell.driver)](const Case& c) {
      done = done && (!task.share.holds(c.id()) || !driver.covers(c) || entry.results.contains(c.id()));
    });
  }
  return done;
}

// Returns why the task's results are not all there, if they are not.
std::string take_in(Run& run, const Task& task) {
  const std::string name = fmt::format("the Slurm task {} ", task.folder.filename().string());
  const std::string said = fs::exists(task.log()) ? last_line(read_file(task.log())) : "";
  std::string trouble = name + (said.empty() ? "left no output" : "did not finish: " + said);
  if (!holds_a_run(task.folder)) return trouble;
  Run part;
  try {
    part = load_run(task.folder);
  } catch (const UsageError& error) {
    return fmt::format("{}; remove {} and resume", error.what(), task.folder.string());
  }
  if ((part.shard ? part.shard->whole : part.request) != (run.shard ? run.shard->whole : run.request))
    return name + "found other cases or preloads than were there when it was submitted";
  if (part.complete) trouble.clear();
  std::erase_if(part.cells, [&](const CellResults& entry) {
    const CellResults* ours = run.cell(entry.cell.id());
    const Build& build = entry.cell.build;
    if (ours != nullptr && is_same_cell(ours->cell, entry.cell) &&
        (build.problem.empty() || entry.cell.fault))
      return false;
    trouble = name + (build.problem.empty() ? "found another build: " + build.versions() : build.problem);
    return true;
  });
  absorb(run, part);
  return trouble;
}

}  // namespace

void become_task(Invocation& invocation) {
  const std::string file = variable(kTaskVariable);
  if (file.empty()) return;
  const Task task = read_task(file);
  Config& config = invocation.config;
  if (task.locations.size() != config.builds.size())
    throw UsageError("the builds have changed since this task was submitted");
  for (std::size_t i = 0; i < config.builds.size(); ++i) {
    config.builds[i].python = task.locations[i].empty() ? "/not/installed" : task.locations[i];
    config.builds[i].spec.reset();
    config.builds[i].requirements = {};  // that interpreter has them
  }
  config.requirements = {};
  config.executor = "local";
  config.hosts = std::min(config.hosts, task.world);
  config.jobs = config.jobs.value_or(1);
  config.baseline = task.baseline;
  config.out = task.folder.string();
  config.history.clear();
  config.sources.clear();
  invocation.share = task.share;
  invocation.resume = true;
  invocation.only = {task.backend, task.world};
}

void run_on_slurm(Run& run, const Invocation& invocation, const std::vector<Provided>& builds,
                  const Selection& selection, const Execution& execution, const fs::path& folder) {
  fs::create_directories(folder / "tasks");
  const std::vector<Task> tasks =
      tasks_for(run, invocation, builds, selection, fs::absolute(folder) / "tasks");
  std::size_t due = 0;
  std::vector<CellResults*> submitted;
  for (CellResults& entry : run.cells) {
    if (!needs_a_node(entry)) continue;
    due += execution.count_for(entry.cell);
    submitted.push_back(&entry);
  }
  std::vector<Task> open = tasks;
  std::erase_if(open, [&](const Task& task) { return is_done(task, run, selection); });
  std::string refusal;
  try {
    run_arrays(open, invocation.config, invocation.arguments, due);
  } catch (const Interrupted&) {
    for (const Task& task : tasks) take_in(run, task);
    throw;
  } catch (const RunError& error) {
    refusal = error.what();
  }
  std::map<std::pair<std::string, int>, std::string> troubles;
  for (const Task& task : tasks) {
    if (const std::string trouble = take_in(run, task); !trouble.empty())
      troubles[{task.backend, task.world}] = trouble;
    gather_logs(task.folder, folder);
  }
  for (CellResults* entry : submitted) {
    Cell& cell = entry->cell;
    if (entry->results.count_of_tier() == execution.count_for(cell)) continue;
    const std::string& trouble = refusal.empty() ? troubles[{cell.backend, cell.world}] : refusal;
    cell.skip_reason = trouble.empty() ? "its Slurm tasks did not run all of its cases" : trouble;
    cell.required = true;
    if (entry->results.empty()) cell.evidence.kind = "not_run";
  }
}

}  // namespace rankdiff
