#include "harness/session/baseline.h"

#include <algorithm>

#include "harness/session/known.h"
#include "reports/analysis/analysis.h"
#include "reports/store/store.h"

namespace rankdiff {
namespace {

// An earlier night ran the same row of builds. Its last may be a broken nightly that did not gate, whose
// failures the release must not inherit.
void end_at_counterpart(Run& night, const BuildSource& first) {
  const std::vector<Build> builds = night.builds();
  if (builds.empty()) return;
  const auto namesake = std::ranges::find(builds, first.label, &Build::label);
  night.keep_only((namesake != builds.end() ? *namesake : builds.front()).label);
}

}  // namespace

std::optional<Run> baseline_of(const Invocation& invocation, const DefectList& defects) {
  if (invocation.config.baseline.empty()) return std::nullopt;
  Run stored = load_run(invocation.config.baseline);
  if (invocation.follows_baseline) end_at_counterpart(stored, invocation.config.builds.at(0));
  Run baseline = last_build_of(std::move(stored));
  match_again(baseline, defects);
  return baseline;
}

}  // namespace rankdiff
