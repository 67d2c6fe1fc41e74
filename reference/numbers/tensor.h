// Dense tensors as values, and the operations that only move their elements.
#pragma once

#include <cstdint>
#include <vector>

#include "reference/numbers/format.h"

namespace rankdiff {

using Shape = std::vector<std::int64_t>;
using Indices = std::vector<std::int64_t>;

// Which indices are meant, for each dimension of a tensor.
using Region = std::vector<Indices>;

struct Tensor {
  DType dtype = DType::f32;
  Shape shape;
  std::vector<Bits> elements;  // row-major

  bool operator==(const Tensor&) const = default;
};

std::int64_t element_count(const Shape& shape);
Shape row_major_strides(const Shape& shape);

// A dimension counted from the front. The result is outside [0, ndim) if `dim` names none.
constexpr int positive_dim(int dim, std::size_t ndim) { return dim < 0 ? dim + static_cast<int>(ndim) : dim; }
constexpr bool names_a_dim(int dim, std::size_t ndim) {
  return positive_dim(dim, ndim) >= 0 && positive_dim(dim, ndim) < static_cast<int>(ndim);
}

Region whole(const Shape& shape);
Shape shape_of(const Region& region);

// The position of each of the region's elements, in row-major order, in a memory with these strides.
Indices positions(const Region& region, const Shape& strides);

Tensor filled(DType dtype, const Shape& shape, Bits value);
Tensor take(const Tensor& tensor, const Region& region);
void put(Tensor& tensor, const Region& region, const Tensor& part);

// torch.cat and torch.stack. There must be at least one piece.
Tensor concatenate(const std::vector<Tensor>& pieces, int dim);
Tensor stack(std::vector<Tensor> pieces);

// N3, element by element.
Tensor cast(Tensor tensor, DType to);
Tensor saturating_cast(Tensor tensor, DType to);

}  // namespace rankdiff
