// `run --for`: after the tier, draws and runs further cases on the last build that decides, until time is up.
#pragma once

#include "harness/exec/scheduling/execution.h"

namespace rankdiff {

struct SearchOrder {
  double seconds = 0;  // with those that the run has spent already
  std::uint64_t seed = 0;
  int jobs = 1;
  std::set<std::string> changed;  // see Guide
  std::uint64_t shards = 1;
  Strings first;  // ids from earlier runs, which get up to half of the time
};

// A case that fails is also run on the run's other builds. Throws Interrupted.
void search_for_defects(Run& run, const Contexts& contexts, const Selection& selection, RunWriter& writer,
                        Herald& herald, SearchOrder order);

}  // namespace rankdiff
