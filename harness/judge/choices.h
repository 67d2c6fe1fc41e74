// What a build chose, where the specification leaves it a choice.
#pragma once

#include "harness/judge/reply.h"

namespace rankdiff {

// For a case that passed: the order of its first reduction that really rounds, if it has one.
std::string reduction_order(const Plan& plan, const std::vector<Reply>& replies);

// For a case that passed: what became of the element that shows a choice, if it has one; and then, after
// "method: ", the method that gives its result, unless that is the first of those allowed.
std::string choice_made(const Plan& plan, const std::vector<Reply>& replies);

}  // namespace rankdiff
