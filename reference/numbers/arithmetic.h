// Arithmetic on elements and on tensors of one shape (rule N5). Every step rounds to the element type.
#pragma once

#include "reference/numbers/tensor.h"

namespace rankdiff {

Bits add(DType dtype, Bits a, Bits b);
Bits multiply(DType dtype, Bits a, Bits b);
Bits divide(DType dtype, Bits a, std::int64_t count);

// False if either is NaN. Complex numbers have no order, so none is less than another.
bool less(DType dtype, Bits a, Bits b);

Tensor multiply(Tensor a, const Tensor& b);

// G1: the non-linear link of a chain, y = x * x, and its backward, 2 * x * gradient.
// The backward is symmetric in its arguments, so it is its own derivative with respect to either.
Tensor square(const Tensor& x);
Tensor square_backward(const Tensor& x, const Tensor& gradient);

}  // namespace rankdiff
