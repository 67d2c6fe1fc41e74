// Holds what the ranks returned against a plan, bit for bit.
#pragma once

#include "harness/judge/reply.h"

namespace rankdiff {

struct Problem {
  std::string symptom;  // "wrong values in output"
  std::string text;     // with the rank, the index and the bits
  Strings diagnoses;
};

// The first problem with each check, on each rank.
std::vector<Problem> check_values(const Plan& plan, const std::vector<Reply>& replies);

// The same after an exception, for the results that every rank had produced by then.
std::vector<Problem> check_early_values(const Plan& plan, const std::vector<Reply>& replies);

// One tensor that was held against what it should be.
struct Compared {
  std::string where;  // "output on rank 1"
  Tensor actual;
  Expected expected;
};

// Every comparison, right or wrong, of the first tensor that is wrong on some rank.
std::vector<Compared> comparisons_of_wrong_tensor(const Plan& plan, const std::vector<Reply>& replies);

}  // namespace rankdiff
