// The comparison that every verdict on values rests on (rule N4).
#pragma once

#include "cases/core/plan.h"

namespace rankdiff {

// The positions of the elements that no alternative allows. The shapes must agree.
Indices wrong_elements(const Tensor& actual, const Expected& expected);

// Where several methods are allowed: what one of them gives, and the first that leaves the fewest elements
// wrong.
Expected by_method(const Expected& expected, std::size_t method);
std::size_t nearest_method(const Tensor& actual, const Expected& expected);

}  // namespace rankdiff
