// Which of the user's own cases a run has.
#pragma once

#include "harness/session/start.h"
#include "reports/store/run.h"

namespace rankdiff {

// The ids that any build defines; on a build where their file does not load, they fail. If it loads on none,
// those of the baseline. Throws UsageError if that leaves none, or not one that --case names.
Strings user_cases_of(const Config& config, const std::vector<Started>& started,
                      const std::optional<Run>& baseline);

// The same without a run. If the selection may hold functions, the last build is started to import them.
Strings listed_user_cases(Config config);

}  // namespace rankdiff
