// The entry for a file of --waive that lets one finding through, and no other.
#pragma once

#include "reports/store/run.h"

namespace rankdiff {

// TOML. Empty if no entry can do that: for drift, for other bits in a case of the user's, for a finding of
// the scan, or where the same case fails in the same way in another finding of the build.
std::string waiver_for(const Finding& finding, const Run& run);

}  // namespace rankdiff
