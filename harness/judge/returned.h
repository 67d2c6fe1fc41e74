// What a result keeps of the values that one of the user's own cases returned.
#pragma once

#include "cases/model/result.h"
#include "harness/judge/reply.h"

namespace rankdiff {

// Adds a line to `returned`, and a sketch, for each value whose name mentions the pattern.
void keep_returned(Result& result, const std::vector<Reply>& replies, std::string_view pattern);

// The elements as numbers. A complex one gives its real part.
std::vector<double> numbers_of(const Tensor& tensor);

}  // namespace rankdiff
