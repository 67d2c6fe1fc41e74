#include "reference/float8/tensor_cores.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <functional>

namespace rankdiff {
namespace {

// The value of the lowest bit that is set in a finite number other than zero.
double lowest_bit(double value) {
  const int exponent = std::ilogb(value) - 52;
  const auto significand = static_cast<std::uint64_t>(std::ldexp(std::fabs(value), -exponent));
  return std::ldexp(1.0, exponent + std::countr_zero(significand));
}

bool is_power_of_two(float scale) { return std::isnormal(scale) && lowest_bit(scale) == scale; }

bool is_sure(std::span<const float> left, std::span<const float> right) {
  int products = 0;
  double total = 0;
  double unit = INFINITY;
  for (std::size_t k = 0; k < left.size(); ++k) {
    const double product = static_cast<double>(left[k]) * right[k];
    if (!std::isfinite(product)) return false;
    if (product == 0) continue;
    ++products;
    total += std::fabs(product);
    unit = std::min(unit, lowest_bit(product));
  }
  return products <= 1 || total <= std::ldexp(unit, kSureBits);
}

Tensor marked(Tensor product, const Tensor& a, const Tensor& b,
              const std::function<bool(std::int64_t row, std::int64_t column)>& scales_exactly) {
  const std::vector<float> left = floats_of(a);
  const std::vector<float> right = floats_of(b);
  const std::int64_t depth = a.shape.at(1);
  for (std::int64_t i = 0; i < a.shape[0]; ++i) {
    for (std::int64_t j = 0; j < b.shape[0]; ++j) {
      if (!scales_exactly(i, j) ||
          !is_sure(std::span(left).subspan(i * depth, depth), std::span(right).subspan(j * depth, depth)))
        product.elements[i * b.shape[0] + j] = encode(DType::f32, NAN);
    }
  }
  return product;
}

}  // namespace

Tensor sure_gemm(const Tensor& a, const Tensor& b) {
  if (a.dtype == DType::f32) return gemm(a, b);  // without TF32, it does not run on tensor cores
  return marked(gemm(a, b), a, b, [](std::int64_t, std::int64_t) { return true; });
}

Tensor sure_scaled_gemm(const Quantized& a, const Quantized& b, Unscaling unscaling) {
  if (unscaling == Unscaling::divide_first) return scaled_gemm(a, b, unscaling);  // emulated in f32
  return marked(scaled_gemm(a, b, unscaling), a.data, b.data, [&](std::int64_t row, std::int64_t column) {
    return is_power_of_two(a.scales[row]) && is_power_of_two(b.scales[column]);
  });
}

}  // namespace rankdiff
