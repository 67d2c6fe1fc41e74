// The digest of a pass covers what was the framework's choice as well as what was contract.
#pragma once

#include "harness/judge/reply.h"

namespace rankdiff {

// Of every value that a check names: bytes with NaNs made canonical, types, shapes, strides and placements.
std::string digest_of(const Plan& plan, const std::vector<Reply>& replies);

std::string digest_of_refusal();

// For a case of the user's own, what tells later which value changed: its name, a tab, its start and its
// hash.
Strings returned_values(const Plan& plan, const std::vector<Reply>& replies);

}  // namespace rankdiff
