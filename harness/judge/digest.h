// The digest of a pass covers what was the framework's choice as well as what was contract.
#pragma once

#include "harness/protocol/messages.h"

namespace rankdiff {

// Of every value that a check names: bytes with NaNs made canonical, types, shapes, strides and placements.
std::string digest_of(const Plan& plan, const std::vector<Reply>& replies);

std::string digest_of_refusal();

}  // namespace rankdiff
