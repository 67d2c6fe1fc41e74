// How many of the functions that changed the cases entered. It follows from the stored comparison of the two
// sources and from the results, so a run that was resumed or merged gets the same answer.
#pragma once

#include "reports/store/run.h"

namespace rankdiff {

inline constexpr const char* kOnlyStored =
    "the trusted build is a stored baseline, whose source is not at hand";

// For `ChangeCoverage::trusted_version`.
std::string identity_of(const Build& build);

// The functions that the build's cases entered, each as "FILE:LINE".
Strings entered_on(const Run& run, const std::string& build, bool only_user_cases = false);

// Takes what a case entered out of `missed`, and puts the rest in order. If the only trusted build is that of
// `baseline`, which may be null, it notes that nothing was checked.
void settle_coverage(Run& run, const Run* baseline);

}  // namespace rankdiff
