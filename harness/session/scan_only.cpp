#include "harness/session/scan_only.h"

#include "harness/session/output_folder.h"
#include "harness/session/publish.h"
#include "harness/session/start.h"
#include "harness/tools/scan/scan.h"
#include "matrix/os/interrupt.h"
#include "reference/revision.h"
#include "reports/analysis/analysis.h"

namespace rankdiff {

ExitCode scan_command(const Invocation& invocation) {
  const Config& config = invocation.config;
  if (config.sources.empty())
    throw UsageError("name a file, a folder or a package to scan, here or as 'sources' in the config");
  check_scannable(config.sources);
  check_output_folder(invocation);
  catch_interrupts();

  const std::vector<Provided> provided = provide_builds(config);
  if (std::ranges::none_of(provided, [](const Provided& build) { return build.problem.empty(); }))
    throw RunError(provided.back().problem);
  const ScanAnswer answer(config.sources, pythons_of(provided), variables_of(provided));
  std::vector<Probe> probes;
  for (std::size_t i = 0; i < provided.size(); ++i) {
    Build& build = probes.emplace_back(Probe{answer.builds()[i]}).build;
    if (!provided[i].problem.empty()) build.problem = provided[i].problem;
  }
  label_builds(config, probes);
  std::vector<Build> builds;
  std::ranges::transform(probes, std::back_inserter(builds), &Probe::build);

  Run run{RANKDIFF_VERSION, kSpecificationRevision, "scan", true};
  run.started = time_of_start();
  answer.add_to(run, builds);
  analyse(run, {}, {});
  const auto [folder, lock] = claim_output_folder(invocation);
  return publish(run, RunWriter(folder, run), folder, config);
}

}  // namespace rankdiff
