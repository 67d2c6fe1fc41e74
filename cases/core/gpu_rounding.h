// Where a GPU rounds although I2 makes the mathematics exact (rules K1, K2 and K6).
#pragma once

#include "cases/core/plan.h"

namespace rankdiff {

// Whether a product with the rounded reciprocal of `count` can miss a quotient that the type holds exactly.
bool reciprocal_rounds(DType dtype, int count);

// The expected value is these terms, reduced in one step and perhaps cast. Adds what else a GPU may give.
void allow_gpu_reduction(Expected& expected, ReduceOp op, const std::vector<Tensor>& terms);

// The expected value is a quotient by `count`, or the sum of that many such. Adds what else a GPU may give.
void allow_gpu_division(Expected& expected, DType dtype, int count);

// The expected value takes further arithmetic on the reduction of these terms. Leaves open each element in
// which a GPU may round.
void leave_open_where_gpu_rounds(Expected& expected, ReduceOp op, const std::vector<Tensor>& terms);

// Leaves every element open.
void leave_open(Expected& expected);

}  // namespace rankdiff
