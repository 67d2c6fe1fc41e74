#pragma once

#include "harness/judge/compare.h"

namespace rankdiff {

// M1: damaged guards and changed inputs.
std::vector<Problem> check_buffers(const Plan& plan, const std::vector<Reply>& replies);

}  // namespace rankdiff
