#include "reports/store/merge.h"

#include <fmt/core.h>

#include <algorithm>

#include "cases/model/error.h"
#include "reports/store/store.h"
#include "reports/store/verdict.h"

namespace rankdiff {
namespace {

constexpr std::uint64_t kMostShardsNamed = 1000;

Strings builds_in_words(const Run& run) {
  Strings words;
  for (const Build& build : run.builds())
    words.push_back(fmt::format("{} ({} {})", build.label, build.versions(), build.commit.substr(0, 12)));
  return words;
}

// Empty if nothing does.
std::string what_parts(const Run& first, const Run& other) {
  if (first.program_version != other.program_version || first.specification != other.specification ||
      first.revisions != other.revisions)
    return "different releases of rankdiff wrote them";
  if (first.shard->count != other.shard->count)
    return fmt::format("one is among {} shards, and the other among {}", first.shard->count,
                       other.shard->count);
  if (first.shard->whole != other.shard->whole) return "they differ in cases, tier, seed or preloads";
  if (first.shard->scope != other.shard->scope)
    return "they differ in world sizes, backends, drivers, hosts or GPU sharing";
  if (builds_in_words(first) != builds_in_words(other))
    return fmt::format("one ran {}, and the other {}", join(builds_in_words(first), ", "),
                       join(builds_in_words(other), ", "));
  if (!std::ranges::equal(first.builds(), other.builds(), {}, &Build::loaded_code, &Build::loaded_code))
    return "their builds loaded different modules of yours";
  if (!std::ranges::equal(first.builds(), other.builds(), {}, &Build::gates, &Build::gates))
    return "different builds gate them";
  for (const CellResults& entry : other.cells) {
    const auto differs = [&](const CellResults& ours) {
      return ours.cell.setting() == entry.cell.setting() && !ours.cell.is_comparable_with(entry.cell);
    };
    if (std::ranges::any_of(first.cells, differs))
      return fmt::format("one ran {} on a GPU, and the other {}", entry.cell.backend, kOnStandIn);
  }
  return "";
}

// A shard has no cell for a world size at which it has no case.
void add_cells(Run& run, const Run& part) {
  for (auto next = run.cells.begin(); const CellResults& entry : part.cells) {
    const Cell& cell = entry.cell;
    const auto has_place_of = [&](const CellResults& other) {
      return other.cell.server() == cell.server() && other.cell.backend == cell.backend &&
             other.cell.world >= cell.world;
    };
    auto place = std::ranges::find_if(run.cells, has_place_of);
    if (place == run.cells.end()) {
      place = next;
      const auto ran_before = [&](const CellResults& other) {
        return other.cell.server() == cell.server() && other.cell.backend == cell.backend;
      };
      const auto last = std::find_if(run.cells.rbegin(), run.cells.rend(), ran_before);
      if (last != run.cells.rend()) place = last.base();
    }
    if (place == run.cells.end() || place->cell.id() != cell.id()) place = run.cells.insert(place, {cell});
    next = place + 1;
  }
}

// Each part has compared the same two sources, and left out what its own cases entered.
void take_coverage(Run& run, const std::optional<ChangeCoverage>& of_part) {
  if (!of_part || !of_part->not_checked.empty()) return;
  if (!run.coverage || !run.coverage->not_checked.empty()) run.coverage = of_part;
  std::map<std::string, std::string> reached;
  for (const ChangedFunction& function : of_part->missed) reached[function.place()] = function.reached_from;
  for (ChangedFunction& function : run.coverage->missed) {
    if (function.reached_from.empty()) function.reached_from = reached[function.place()];
  }
}

}  // namespace

bool is_same_cell(const Cell& one, const Cell& other) {
  const std::string& nccl = one.evidence.nccl;
  const bool both_ran = one.evidence.kind != "not_run" && other.evidence.kind != "not_run";
  if (both_ran && (one.evidence.kind != other.evidence.kind || one.evidence.hosts != other.evidence.hosts))
    return false;
  return one.setting() == other.setting() &&
         (nccl == other.evidence.nccl || nccl.empty() || other.evidence.nccl.empty()) &&
         (!other.build.problem.empty() ||
          (one.id() == other.id() && one.build.versions() == other.build.versions() &&
           one.build.commit == other.build.commit));
}

void absorb(Run& run, const Run& part) {
  for (CellResults& entry : run.cells) {
    const CellResults* piece = part.cell(entry.cell.id());
    if (piece == nullptr) continue;
    Cell& cell = entry.cell;
    if (entry.results.empty() || piece->cell.evidence.kind != "not_run") cell.evidence = piece->cell.evidence;
    if (cell.skip_reason.empty()) cell.skip_reason = piece->cell.skip_reason;
    cell.required = cell.required || piece->cell.required;
    if (!cell.fault) cell.fault = piece->cell.fault;
    if (cell.build.problem.empty()) cell.build.problem = piece->cell.build.problem;
    const Results before = entry.results;
    for (const auto& [id, result] : piece->results) {
      if (result.status != Status::skipped || !before.contains(id)) entry.results.put(result);
    }
  }
  run.investigations.insert(run.investigations.end(), part.investigations.begin(), part.investigations.end());
  run.findings.insert(run.findings.end(), part.findings.begin(), part.findings.end());
  take_coverage(run, part.coverage);
  run.searched_for = std::max(run.searched_for, part.searched_for);
  if (!part.machine.empty()) run.machine = part.machine;  // that which ran cases
}

Run merge_shards(const std::vector<std::filesystem::path>& folders) {
  Run run;
  std::map<std::uint64_t, std::string> seen;
  Strings unfinished;
  for (const std::filesystem::path& folder : folders) {
    const Run part = load_run(folder);
    if (!part.shard)
      throw UsageError(fmt::format(
          "'{}' is no shard; merge takes runs that were made with --shard K/N, by a release that has merge",
          folder.string()));
    if (seen.empty()) {
      run = {.program_version = part.program_version,
             .specification = part.specification,
             .request = part.shard->whole,
             .named = part.named,
             .scan = part.scan,
             .started = part.started,
             .shard = part.shard,
             .revisions = part.revisions,
             .coverage = part.coverage,
             .flags = part.flags};
      add_cells(run, part);
    }
    if (const std::string cause = what_parts(run, part); !cause.empty())
      throw UsageError(fmt::format("'{}' and '{}' do not belong together: {}", folders[0].string(),
                                   folder.string(), cause));
    const auto [earlier, is_new] = seen.emplace(part.shard->index, folder.string());
    if (!is_new)
      throw UsageError(fmt::format("'{}' and '{}' are both shard {}/{}", earlier->second, folder.string(),
                                   part.shard->index, part.shard->count));
    if (!part.complete)
      unfinished.push_back(fmt::format("{}/{} (unfinished)", part.shard->index, part.shard->count));
    run.started = std::min(run.started, part.started);
    add_cells(run, part);
    absorb(run, part);
  }
  const std::uint64_t count = run.shard.value_or(RunShard{}).count;
  for (std::uint64_t index = 1; index <= count && run.missing_shards.size() < kMostShardsNamed; ++index) {
    if (!seen.contains(index)) run.missing_shards.push_back(fmt::format("{}/{}", index, count));
  }
  run.missing_shards.insert(run.missing_shards.end(), unfinished.begin(), unfinished.end());
  run.complete = run.missing_shards.empty();
  return run;
}

}  // namespace rankdiff
