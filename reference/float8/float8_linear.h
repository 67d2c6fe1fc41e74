// A linear layer whose three gemms may each run in fp8 (rules F4 to F6).
#pragma once

#include <optional>

#include "reference/float8/float8.h"

namespace rankdiff {

// How a gemm's two operands are cast. A gemm without casts runs in high precision.
using GemmCasts = std::optional<std::pair<Quantizer, Quantizer>>;

struct Float8Linear {
  DType compute = DType::f32;  // the autocast type, or else the parameters'
  GemmCasts output;            // input, weight
  GemmCasts grad_input;        // gradient, weight
  GemmCasts grad_weight;       // gradient, input
  Unscaling unscaling = Unscaling::divide_first;
  bool through_bf16 = false;  // whether a gemm with a scale for each row gives its result in bf16
  bool fuses_bias = false;    // whether the bias is added before the output is rounded
};

// The tensors that go into the layer, or their gradients. The gradient that goes in stands for the output.
struct LinearTensors {
  Tensor input;   // M x K
  Tensor weight;  // N x K
  std::optional<Tensor> bias;
  Tensor output;  // M x N
};

// Gives the output, and the gradients of the input, the weight and the bias.
LinearTensors run(const Float8Linear& layer, const LinearTensors& given, const Float8Steps& steps = {});

}  // namespace rankdiff
