// Scaled fp8 arithmetic (rules F1 to F3). Matrices have the contraction as their last dimension.
#pragma once

#include <span>
#include <vector>

#include "reference/numbers/tensor.h"

namespace rankdiff {

struct Quantizer {
  DType format = DType::e4m3fn;
  bool per_row = false;
  bool power_of_two = false;
  // F1's other method: the scale is the reciprocal of amax times fmax, in f32, and is floored without a
  // logarithm.
  bool in_f32 = false;
};

// A matrix that stands for data / scale, with a scale for each row.
struct Quantized {
  Tensor data;
  std::vector<float> scales;
};

// F3: where the scales are taken out of a product.
enum class Unscaling {
  divide_first,    // (a / sa) * (b / sb)
  multiply_first,  // (a * (1/sa)) * (b * (1/sb))
  together_last,   // sum * ((1/sa) * (1/sb))
  in_turn_last,    // sum * (1/sa) * (1/sb)
};

std::vector<float> floats_of(const Tensor& tensor);
Tensor tensor_of(const std::vector<float>& values, const Shape& shape);
Tensor transposed(const Tensor& matrix);

// The largest magnitude, or NaN if there is one.
float amax(std::span<const float> values);

// F1.
float scale_for(float largest_magnitude, const Quantizer& quantizer);

// F3: a * b^T in f32, summed from the first product to the last.
Tensor gemm(const Tensor& a, const Tensor& b);
Tensor scaled_gemm(const Quantized& a, const Quantized& b, Unscaling unscaling);

// The two halves of a scaled gemm that lie round the sum.
constexpr float unscaled_operand(float element, float scale, Unscaling unscaling) {
  if (unscaling == Unscaling::divide_first) return element / scale;
  return unscaling == Unscaling::multiply_first ? element * (1 / scale) : element;
}

constexpr float unscaled_sum(float sum, float a_scale, float b_scale, Unscaling unscaling) {
  if (unscaling == Unscaling::together_last) return sum * ((1 / a_scale) * (1 / b_scale));
  return unscaling == Unscaling::in_turn_last ? sum * (1 / a_scale) * (1 / b_scale) : sum;
}

// The loops that the functions below spend their time in, so that faster twins can stand in for them.
struct Float8Steps {
  float (*amax)(std::span<const float>) = rankdiff::amax;
  Tensor (*saturate)(Tensor, DType) = rankdiff::saturating_cast;
  Tensor (*gemm)(const Tensor&, const Tensor&) = rankdiff::gemm;
  Tensor (*scaled_gemm)(const Quantized&, const Quantized&, Unscaling) = rankdiff::scaled_gemm;
};

// F2, with the scales given, and with those of F1.
Quantized quantize(const Tensor& matrix, std::vector<float> scales, DType format,
                   const Float8Steps& steps = {});
Quantized quantize(const Tensor& matrix, const Quantizer& quantizer, const Float8Steps& steps = {});

}  // namespace rankdiff
