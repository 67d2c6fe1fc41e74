// What each backend need not carry or reduce (rules B1 and B2).
#pragma once

#include "cases/core/plan.h"

namespace rankdiff {

void consider_dtype(Plan& plan, const Conventions& conventions, DType dtype);
void consider_reduction(Plan& plan, const Conventions& conventions, ReduceOp op, DType dtype);

}  // namespace rankdiff
