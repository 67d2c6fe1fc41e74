// For `Suite::variations`: a shape without one dimension, and what another dimension is then called.
#pragma once

#include <algorithm>

#include "reference/numbers/tensor.h"

namespace rankdiff {

inline Shape without_dim(Shape shape, std::size_t gone) {
  shape.erase(shape.begin() + static_cast<std::ptrdiff_t>(gone));
  return shape;
}

inline int dim_after_removal(int dim, std::size_t gone, std::size_t ndim) {
  const int old = positive_dim(dim, ndim);
  const int now = std::max(old >= static_cast<int>(gone) ? old - 1 : old, 0);
  return dim < 0 ? now - static_cast<int>(ndim - 1) : now;
}

}  // namespace rankdiff
