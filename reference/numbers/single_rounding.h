// The second way to cast from f64 that rule N3 allows. `cast` rounds twice, through f32.
#pragma once

#include <cmath>

#include "reference/numbers/tensor.h"

namespace rankdiff {

// Each element is rounded once, straight to the target. With `saturate`, N9 applies.
inline Tensor cast_rounding_once(Tensor tensor, DType to, bool saturate) {
  for (Bits& element : tensor.elements) {
    const double value = decode(tensor.dtype, element);
    element = encode(to, value);
    if (saturate && !std::isnan(value) && !std::isfinite(decode(to, element)))
      element = largest(to) | (value < 0 ? sign_bit(to) : 0);
  }
  tensor.dtype = to;
  return tensor;
}

}  // namespace rankdiff
