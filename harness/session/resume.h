// Tells which runs are the same work, for --resume and merge.
#pragma once

#include "harness/session/invocation.h"

namespace rankdiff {

// Sets `request`, and `shard` where it applies.
void identify(Run& run, const Invocation& invocation);

// Of the baseline and the policy.
std::string fingerprint_of_judging(const Config& config);

// Takes over what an earlier attempt finished. What it skipped is tried again. Throws UsageError if it was
// other work.
void take_over(Run& run, Run earlier, const fs::path& folder);

}  // namespace rankdiff
