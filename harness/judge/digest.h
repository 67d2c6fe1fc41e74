// The digest of a pass covers what was the framework's choice as well as what was contract.
#pragma once

#include "harness/judge/reply.h"

namespace rankdiff {

// Of every value that a check names: bytes with NaNs made canonical, types, shapes, strides and placements.
std::string digest_of(const Plan& plan, const std::vector<Reply>& replies);

std::string digest_of_refusal();

// What tells later which of a case's values has changed.
std::string short_digest_of(const Value& value);

}  // namespace rankdiff
