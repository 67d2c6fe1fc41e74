// The comparison that every verdict on values rests on (rule N4).
#pragma once

#include "cases/core/plan.h"

namespace rankdiff {

// The positions of the elements that no alternative allows. The shapes must agree.
Indices wrong_elements(const Tensor& actual, const Expected& expected);

}  // namespace rankdiff
