// Names the order in which a rounding reduction combined its terms (rule N7).
#pragma once

#include "cases/core/plan.h"

namespace rankdiff {

// "(2+1)+0", or "0-1: (2+1)+0; 2-3: (0+2)+1" where runs of elements differ. The numbers in the expressions
// count the terms. Empty if the order cannot matter.
std::string order_that_gives(const Tensor& actual, const Expected& expected);

}  // namespace rankdiff
