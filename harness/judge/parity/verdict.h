// The verdict on a parity case, from trials in one type or several (rules U4 to U7).
#pragma once

#include "cases/model/result.h"
#include "harness/judge/parity/divergence.h"

namespace rankdiff {

// Trains the model whole and on the ranks, in the type "own", "f32" or "f64". A result says why it could not.
using RunTrial = std::function<std::variant<ParityTrial, Result>(const std::string& dtype)>;

Result judge_parity(const Plan& plan, const RunTrial& run_trial);

}  // namespace rankdiff
