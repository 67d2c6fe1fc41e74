// The commands and the waiver that each finding offers.
#pragma once

#include "harness/session/invocation.h"
#include "harness/session/start.h"

namespace rankdiff {

// `builds` are those of the run, in its order. The flags hold no secret of a URL.
RunFlags flags_of(const Invocation& invocation, const Run& run, const std::vector<Provided>& builds);

// `config` gives the baseline, the policy and the user's entries, and `folder` is the run directory.
void add_next_steps(Run& run, const Config& config, const std::string& folder);

// For --rerun: the cases behind the new findings of a stored run's deciding builds. Throws UsageError if
// there are none.
Strings cases_to_rerun(const fs::path& folder);

}  // namespace rankdiff
