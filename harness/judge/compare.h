// Holds what the ranks returned against a plan, bit for bit.
#pragma once

#include "harness/protocol/messages.h"

namespace rankdiff {

struct Problem {
  std::string symptom;  // "wrong values in output"
  std::string text;     // with the rank, the index and the bits
};

// The first problem with each check.
std::vector<Problem> check_values(const Plan& plan, const std::vector<Reply>& replies);

// The same after an exception, for the results that every rank had produced by then.
std::vector<Problem> check_early_values(const Plan& plan, const std::vector<Reply>& replies);

// M1: damaged guards and changed inputs.
std::vector<Problem> check_buffers(const Plan& plan, const std::vector<Reply>& replies);

}  // namespace rankdiff
