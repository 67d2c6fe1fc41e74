// Tensors of small whole numbers, for tests.
#pragma once

#include "reference/numbers/tensor.h"

namespace rankdiff {

inline Tensor numbers(const Indices& values, DType dtype = DType::f32) {
  Tensor tensor{dtype, {std::ssize(values)}, {}};
  for (const std::int64_t value : values) tensor.elements.push_back(from_integer(dtype, value));
  return tensor;
}

// first, first + 1, ... in row-major order.
inline Tensor counting(const Shape& shape, std::int64_t first = 0, DType dtype = DType::f32) {
  Tensor tensor = filled(dtype, shape, 0);
  for (Bits& element : tensor.elements) element = from_integer(dtype, first++);
  return tensor;
}

}  // namespace rankdiff
