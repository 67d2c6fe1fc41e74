// One step of SGD on Linear, ReLU, Linear, as a single process would take it (rules T1 and T2).
#pragma once

#include <array>
#include <vector>

#include "reference/numbers/tensor.h"

namespace rankdiff {

inline constexpr double kLearningRate = 0.25;

// The first layer's weight and bias, then the second's. All are f32.
using Perceptron = std::array<Tensor, 4>;

struct Batch {
  Tensor input;
  Tensor gradient;  // of the output
};

struct TrainingStep {
  std::vector<Tensor> outputs;  // one for each batch
  Perceptron gradients;
  Perceptron updated;
};

struct Precision {
  DType compute = DType::f32;
  DType reduce = DType::f32;
};

// The gradients are summed over all batches and divided by `ranks`. Only the casts of T2 round here, so the
// inputs must be such that no sum does (I10).
TrainingStep train(const Perceptron& parameters, const std::vector<Batch>& batches, int ranks,
                   Precision precision);

}  // namespace rankdiff
