#include "harness/session/resume.h"

#include <fmt/core.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "reports/store/merge.h"
#include "reports/store/store.h"

namespace rankdiff {
namespace {

std::string fingerprint_of(const Config& config, const Share& share) {
  Strings loaded = config.code.all_preloads();
  loaded.insert(loaded.end(), config.code.cases.begin(), config.code.cases.end());
  std::string text =
      fmt::format("{}\n{}\n{}\n{}\n{}/{}\n{}", join(config.selectors, " "), join(config.cases, " "),
                  config.tier, config.seed.value_or(-1), share.index, share.count, join(loaded, " "));
  for (const std::string& preload : loaded) {
    const fs::path file = target_of_preload(preload);
    if (file.is_absolute()) text += read_file(file);
  }
  for (const Command& command : config.code.commands) text += command.id() + command.run;
  return fmt::format("{:016x}", stable_hash(text));
}

// Empty if `run` repeats the work of `earlier`.
std::string what_differs(const Run& run, const Run& earlier) {
  if (earlier.program_version != run.program_version || earlier.revisions != run.revisions ||
      earlier.judged_against.empty())
    return "another release of rankdiff";
  if (earlier.request != run.request) return "other cases or preloads";
  if (earlier.judged_against != run.judged_against) return "another baseline, --strict or --fail-on";
  if (!std::ranges::equal(run.cells, earlier.cells, is_same_cell, &CellResults::cell, &CellResults::cell))
    return "other builds, cases or hardware";
  for (std::size_t i = 0; i < run.cells.size(); ++i) {
    const Build& now = run.cells[i].cell.build;
    const Build& then = earlier.cells[i].cell.build;
    if (now.gates != then.gates) return "other builds that gate";
    if (!then.problem.empty() || !now.problem.empty()) continue;
    if (now.installation != then.installation) return "another installation of " + now.label;
    if (now.loaded_code != then.loaded_code)
      return "other contents in a module of yours that " + now.label + " loads";
  }
  return "";
}

}  // namespace

// A stored run is known by its results, wherever it lies.
std::string fingerprint_of_judging(const Config& config) {
  const std::string results =
      config.baseline.empty() ? "" : read_file(fs::path(config.baseline) / kResultsFile);
  return fmt::format("{:016x}",
                     stable_hash(fmt::format("{} {} {}", stable_hash(results), config.strict,
                                             std::set(config.fail_on.begin(), config.fail_on.end()))));
}

void identify(Run& run, const Invocation& invocation) {
  const Config& config = invocation.config;
  run.request = fingerprint_of(config, invocation.share);
  run.judged_against = fingerprint_of_judging(config);
  if (!invocation.is_shard && invocation.share.count == 1) return;
  const std::string scope =
      fmt::format("{} {} {} {} {}", std::set(config.worlds.begin(), config.worlds.end()),
                  std::set(config.backends.begin(), config.backends.end()), config.drivers, config.hosts,
                  config.share_gpu);
  run.shard = {invocation.share.index,     invocation.share.count,
               fingerprint_of(config, {}), fmt::format("{:016x}", stable_hash(scope)),
               config.code.preloads,       config.code.patches};
}

void take_over(Run& run, Run earlier, const fs::path& folder) {
  std::erase_if(earlier.cells, [](const CellResults& entry) { return entry.cell.driver == kScan; });
  // A merge has no cell for a world size that only a missing shard has cases for.
  for (std::size_t i = 0; !earlier.missing_shards.empty() && i < run.cells.size(); ++i) {
    if (earlier.cell(run.cells[i].cell.id()) == nullptr && i <= earlier.cells.size())
      earlier.cells.insert(earlier.cells.begin() + static_cast<std::ptrdiff_t>(i), {run.cells[i].cell});
  }
  if (const std::string other = what_differs(run, earlier); !other.empty())
    throw UsageError(fmt::format("'{}' was started with {}; repeat that, or choose another --out",
                                 folder.string(), other));
  if (!earlier.started.empty()) run.started = earlier.started;
  run.searched_for = earlier.searched_for;
  for (std::size_t i = 0; i < run.cells.size(); ++i) {
    const Results results = std::move(earlier.cells[i].results);
    for (const auto& [id, result] : results) {
      if (result.status != Status::skipped) run.cells[i].results.put(result);
    }
  }
}

}  // namespace rankdiff
