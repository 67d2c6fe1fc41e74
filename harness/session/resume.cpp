#include "harness/session/resume.h"

#include <fmt/core.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "reports/store/merge.h"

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
  return fmt::format("{:016x}", stable_hash(text));
}

}  // namespace

void identify(Run& run, const Invocation& invocation) {
  const Config& config = invocation.config;
  run.request = fingerprint_of(config, invocation.share);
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
  if (earlier.request != run.request || earlier.specification != run.specification ||
      earlier.program_version != run.program_version ||
      !std::ranges::equal(run.cells, earlier.cells, is_same_cell, &CellResults::cell, &CellResults::cell)) {
    throw UsageError(
        fmt::format("'{}' was started with other builds, cases, preloads or hardware; repeat those, or "
                    "choose another --out",
                    folder.string()));
  }
  if (!earlier.started.empty()) run.started = earlier.started;
  for (std::size_t i = 0; i < run.cells.size(); ++i) {
    const Results results = std::move(earlier.cells[i].results);
    for (const auto& [id, result] : results) {
      if (result.status != Status::skipped) run.cells[i].results.put(result);
    }
  }
}

}  // namespace rankdiff
