// rankdiff merge
#include "reports/store/merge.h"

#include "harness/session/baseline.h"
#include "harness/session/conclusion.h"
#include "harness/session/output_folder.h"
#include "harness/session/publish.h"
#include "harness/session/repro_folder.h"
#include "harness/session/resume.h"
#include "harness/session/run.h"

namespace rankdiff {

ExitCode merge_command(Invocation invocation, const Strings& shards) {
  Config& config = invocation.config;
  check_output_folder(invocation);
  const DefectList defects = defects_of(config);
  const StoredBaseline baseline = baseline_of(invocation, defects);
  Run run = merge_shards({shards.begin(), shards.end()});
  run.judged_against = fingerprint_of_judging(invocation.config);
  const RunShard first = std::exchange(run.shard, std::nullopt).value_or(RunShard{});
  config.code = {first.preloads, first.patches};
  match_again(run, defects);

  const auto [folder, lock] = claim_output_folder(invocation);
  const bool complete = std::exchange(run.complete, false);  // until all of it is written
  const RunWriter writer(folder, run);
  run.complete = complete;
  for (const std::string& shard : shards) gather_logs(shard, folder);
  conclude(run, baseline.view(), config, defects, {}, writer);
  write_repro_folder(folder, run, config, report_context_of(defects), {});
  return publish(run, writer, folder, config);
}

}  // namespace rankdiff
