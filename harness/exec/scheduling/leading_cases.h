// The few cases that run on every build before all others, so that a regression shows early.
#pragma once

#include <set>

#include "cases/generate/selection.h"
#include "reports/store/run.h"

namespace rankdiff {

inline constexpr int kLeadingWorld = 2;

// The plainest cases of that world size for each call whose function or class is among the changed ones.
// There are none where the selection is soon done anyway.
std::set<std::string> leading_cases(const Selection& selection, const std::vector<ChangedFunction>& changed);

}  // namespace rankdiff
