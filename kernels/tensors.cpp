#include "kernels/tensors.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "kernels/kernels.h"

namespace rankdiff::kernels {
namespace {

template <typename Packed>
void narrow_in_place(std::vector<Bits>& elements, DType to, bool saturate) {
  std::array<std::uint32_t, 2048> wide{};
  std::array<Packed, wide.size()> packed{};
  for (std::size_t at = 0; at < elements.size(); at += wide.size()) {
    const std::size_t count = std::min(wide.size(), elements.size() - at);
    std::copy_n(&elements[at], count, wide.begin());
    narrow({wide.data(), count}, to, saturate, packed.data());
    std::copy_n(packed.begin(), count, &elements[at]);
  }
}

Tensor converted(Tensor tensor, DType to, bool saturate) {
  if (tensor.dtype != DType::f32 || format_of(to).bytes > 2)
    return saturate ? rankdiff::saturating_cast(std::move(tensor), to)
                    : rankdiff::cast(std::move(tensor), to);
  (is_fp8(to) ? narrow_in_place<std::uint8_t> : narrow_in_place<std::uint16_t>)(tensor.elements, to,
                                                                                saturate);
  tensor.dtype = to;
  return tensor;
}

std::size_t rounded_up(std::size_t count, std::size_t block) { return (count + block - 1) / block * block; }

// `a_at` and `b_at` give an operand's element by its row and position; `finish` takes a row of each and their
// sum.
template <typename A, typename B, typename Finish>
Tensor product(const Shape& a_shape, const Shape& b_shape, const A& a_at, const B& b_at,
               const Finish& finish) {
  const std::size_t rows = a_shape.at(0);
  const std::size_t depth = a_shape.at(1);
  const std::size_t columns = b_shape.at(0);
  const std::size_t height = rounded_up(rows, kRowBlock);
  const std::size_t width = rounded_up(columns, kColumnBlock);
  std::vector<float> space(height * depth + depth * width + height * width);
  float* a = space.data();
  float* b = a + height * depth;
  float* sums = b + depth * width;
  for (std::size_t i = 0; i < rows; ++i) {
    for (std::size_t k = 0; k < depth; ++k) a[i * depth + k] = a_at(i, i * depth + k);
  }
  for (std::size_t first = 0; first < columns; first += 8) {  // a few rows at a time, to stay in the cache
    for (std::size_t k = 0; k < depth; ++k) {
      for (std::size_t j = first; j < std::min(first + 8, columns); ++j)
        b[k * width + j] = b_at(j, j * depth + k);
    }
  }
  multiply(a, b, sums, height, depth, width);

  Tensor result = filled(DType::f32, {a_shape[0], b_shape[0]}, encode(DType::f32, NAN));
  for (std::size_t i = 0; i < rows; ++i) {
    for (std::size_t j = 0; j < columns; ++j) {
      const float value = finish(i, j, sums[i * width + j]);
      if (!std::isnan(value)) result.elements[i * columns + j] = std::bit_cast<std::uint32_t>(value);
    }
  }
  return result;
}

auto operand_of(const Quantized& matrix, Unscaling unscaling) {
  std::array<float, 256> values{};
  for (Bits bits = 0; bits < values.size(); ++bits)
    values[bits] = static_cast<float>(decode(matrix.data.dtype, bits));
  return [&matrix, values, unscaling](std::size_t row, std::size_t at) {
    return unscaled_operand(values[matrix.data.elements[at]], matrix.scales[row], unscaling);
  };
}

}  // namespace

Tensor cast(Tensor tensor, DType to) { return converted(std::move(tensor), to, false); }
Tensor saturating_cast(Tensor tensor, DType to) { return converted(std::move(tensor), to, true); }

Tensor gemm(const Tensor& a, const Tensor& b) {
  const auto reader = [](const Tensor& matrix) {
    return [values = floats_of(matrix)](std::size_t /*row*/, std::size_t at) { return values[at]; };
  };
  return product(a.shape, b.shape, reader(a), reader(b),
                 [](std::size_t, std::size_t, float sum) { return sum; });
}

Tensor scaled_gemm(const Quantized& a, const Quantized& b, Unscaling unscaling) {
  if (!is_fp8(a.data.dtype) || !is_fp8(b.data.dtype)) return rankdiff::scaled_gemm(a, b, unscaling);
  return product(a.data.shape, b.data.shape, operand_of(a, unscaling), operand_of(b, unscaling),
                 [&](std::size_t i, std::size_t j, float sum) {
                   return unscaled_sum(sum, a.scales[i], b.scales[j], unscaling);
                 });
}

Float8Steps float8_steps() {
  return {kernels::amax, kernels::saturating_cast, kernels::gemm, kernels::scaled_gemm};
}

}  // namespace rankdiff::kernels
