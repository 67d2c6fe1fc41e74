#include "reference/float8/float8.h"

#include <algorithm>
#include <cmath>

namespace rankdiff {

std::vector<float> floats_of(const Tensor& tensor) {
  std::vector<float> values;
  for (const Bits element : tensor.elements)
    values.push_back(static_cast<float>(decode(tensor.dtype, element)));
  return values;
}

Tensor tensor_of(const std::vector<float>& values, const Shape& shape) {
  Tensor tensor{DType::f32, shape, {}};
  for (const float value : values) tensor.elements.push_back(encode(DType::f32, value));
  return tensor;
}

Tensor transposed(const Tensor& matrix) {
  Tensor result{matrix.dtype, {matrix.shape.at(1), matrix.shape.at(0)}, {}};
  for (const std::int64_t position : positions(whole(result.shape), {1, matrix.shape[1]}))
    result.elements.push_back(matrix.elements[position]);
  return result;
}

float amax(std::span<const float> values) {
  float largest = 0;
  for (const float value : values) {
    if (std::isnan(value)) return value;
    largest = std::max(largest, std::fabs(value));
  }
  return largest;
}

float scale_for(float largest_magnitude, const Quantizer& quantizer) {
  const double most = decode(quantizer.format, largest(quantizer.format));
  if (quantizer.in_f32) {
    const float product = 1 / std::max(largest_magnitude, 1e-12F) * static_cast<float>(most);
    return quantizer.power_of_two && std::isnormal(product) ? std::ldexp(1.0F, std::ilogb(product)) : product;
  }
  const auto scale = static_cast<float>(most / std::max<double>(largest_magnitude, 1e-12));
  const auto logarithm = static_cast<float>(std::log2(static_cast<double>(scale)));
  return quantizer.power_of_two ? std::exp2(std::floor(logarithm)) : scale;
}

Tensor gemm(const Tensor& a, const Tensor& b) {
  const std::vector<float> left = floats_of(a);
  const std::vector<float> right = floats_of(b);
  const std::int64_t depth = a.shape.at(1);
  std::vector<float> sums;
  for (std::int64_t i = 0; i < a.shape[0]; ++i) {
    for (std::int64_t j = 0; j < b.shape[0]; ++j) {
      float sum = 0;
      for (std::int64_t k = 0; k < depth; ++k) sum += left[i * depth + k] * right[j * depth + k];
      sums.push_back(sum);
    }
  }
  return tensor_of(sums, {a.shape[0], b.shape[0]});
}

Tensor scaled_gemm(const Quantized& a, const Quantized& b, Unscaling unscaling) {
  const auto operand = [&](const Quantized& matrix) {
    std::vector<float> values = floats_of(matrix.data);
    for (std::size_t i = 0; i < values.size(); ++i)
      values[i] = unscaled_operand(values[i], matrix.scales[i / matrix.data.shape[1]], unscaling);
    return tensor_of(values, matrix.data.shape);
  };
  const Tensor product = gemm(operand(a), operand(b));
  std::vector<float> sums = floats_of(product);
  for (std::size_t i = 0; i < sums.size(); ++i)
    sums[i] = unscaled_sum(sums[i], a.scales[i / b.scales.size()], b.scales[i % b.scales.size()], unscaling);
  return tensor_of(sums, product.shape);
}

Quantized quantize(const Tensor& matrix, std::vector<float> scales, DType format, const Float8Steps& steps) {
  std::vector<float> values = floats_of(matrix);
  for (std::size_t i = 0; i < values.size(); ++i) values[i] *= scales[i / matrix.shape.at(1)];
  return {steps.saturate(tensor_of(values, matrix.shape), format), std::move(scales)};
}

Quantized quantize(const Tensor& matrix, const Quantizer& quantizer, const Float8Steps& steps) {
  const std::vector<float> values = floats_of(matrix);
  const std::int64_t width = matrix.shape.at(1);
  std::vector<float> scales(matrix.shape[0], scale_for(steps.amax(values), quantizer));
  for (std::int64_t row = 0; quantizer.per_row && row < matrix.shape[0]; ++row)
    scales[row] = scale_for(steps.amax(std::span(values).subspan(row * width, width)), quantizer);
  return quantize(matrix, std::move(scales), quantizer.format, steps);
}

}  // namespace rankdiff
