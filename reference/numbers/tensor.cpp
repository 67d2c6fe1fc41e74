#include "reference/numbers/tensor.h"

#include <functional>
#include <numeric>
#include <utility>

namespace rankdiff {

std::int64_t element_count(const Shape& shape) {
  return std::accumulate(shape.begin(), shape.end(), std::int64_t{1}, std::multiplies<>());
}

Shape row_major_strides(const Shape& shape) {
  Shape strides(shape.size(), 1);
  for (std::size_t dim = shape.size(); dim > 1; --dim) {
    strides[dim - 2] = strides[dim - 1] * std::max<std::int64_t>(shape[dim - 1], 1);
  }
  return strides;
}

Region whole(const Shape& shape) {
  Region region;
  for (const std::int64_t extent : shape) {
    Indices& indices = region.emplace_back(extent);
    std::iota(indices.begin(), indices.end(), std::int64_t{0});
  }
  return region;
}

Shape shape_of(const Region& region) {
  Shape shape;
  for (const Indices& indices : region) shape.push_back(std::ssize(indices));
  return shape;
}

Indices positions(const Region& region, const Shape& strides) {
  Indices result = {0};
  for (std::size_t dim = 0; dim < region.size(); ++dim) {
    Indices finer;
    finer.reserve(result.size() * region[dim].size());
    for (const std::int64_t start : result) {
      for (const std::int64_t index : region[dim]) finer.push_back(start + index * strides[dim]);
    }
    result = std::move(finer);
  }
  return result;
}

Tensor filled(DType dtype, const Shape& shape, Bits value) {
  return {dtype, shape, std::vector<Bits>(element_count(shape), value)};
}

Tensor take(const Tensor& tensor, const Region& region) {
  Tensor part{tensor.dtype, shape_of(region), {}};
  for (const std::int64_t position : positions(region, row_major_strides(tensor.shape))) {
    part.elements.push_back(tensor.elements.at(position));
  }
  return part;
}

void put(Tensor& tensor, const Region& region, const Tensor& part) {
  std::size_t next = 0;
  for (const std::int64_t position : positions(region, row_major_strides(tensor.shape))) {
    tensor.elements.at(position) = part.elements.at(next++);
  }
}

Tensor concatenate(const std::vector<Tensor>& pieces, int dim) {
  Shape shape = pieces.at(0).shape;
  const int along = positive_dim(dim, shape.size());
  shape.at(along) = 0;
  for (const Tensor& piece : pieces) shape[along] += piece.shape.at(along);

  Tensor result = filled(pieces[0].dtype, shape, 0);
  std::int64_t start = 0;
  for (const Tensor& piece : pieces) {
    Region region = whole(piece.shape);
    for (std::int64_t& index : region[along]) index += start;
    put(result, region, piece);
    start += piece.shape[along];
  }
  return result;
}

Tensor stack(std::vector<Tensor> pieces) {
  for (Tensor& piece : pieces) piece.shape.insert(piece.shape.begin(), 1);
  return concatenate(pieces, 0);
}

Tensor cast(Tensor tensor, DType to) {
  for (Bits& element : tensor.elements) element = cast(element, tensor.dtype, to);
  tensor.dtype = to;
  return tensor;
}

Tensor saturating_cast(Tensor tensor, DType to) {
  for (Bits& element : tensor.elements) element = saturating_cast(element, tensor.dtype, to);
  tensor.dtype = to;
  return tensor;
}

}  // namespace rankdiff
