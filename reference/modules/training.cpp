#include "reference/modules/training.h"

#include "reference/float8/float8.h"
#include "reference/numbers/arithmetic.h"

namespace rankdiff {
namespace {

constexpr DType kF32 = DType::f32;

// Adds `term` to `sum`, over and over if it is one row of it.
Tensor plus(Tensor sum, const Tensor& term) {
  for (std::size_t i = 0; i < sum.elements.size(); ++i)
    sum.elements[i] = add(kF32, sum.elements[i], term.elements[i % term.elements.size()]);
  return sum;
}

// ReLU if both are the same, and else its backward.
Tensor where_positive(const Tensor& condition, Tensor value) {
  for (std::size_t i = 0; i < value.elements.size(); ++i) {
    if (!less(kF32, 0, condition.elements[i])) value.elements[i] = 0;
  }
  return value;
}

Tensor rounded_to(DType dtype, const Tensor& tensor) { return cast(cast(tensor, dtype), kF32); }

Tensor column_sums(const Tensor& matrix) {
  return gemm(filled(kF32, {1, matrix.shape[0]}, encode(kF32, 1)), transposed(matrix));
}

}  // namespace

TrainingStep train(const Perceptron& parameters, const std::vector<Batch>& batches, int ranks,
                   Precision precision) {
  TrainingStep step;
  Perceptron rounded;
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    rounded[i] = rounded_to(precision.compute, parameters[i]);
    step.gradients[i] = filled(kF32, parameters[i].shape, 0);
  }
  const auto& [weight1, bias1, weight2, bias2] = rounded;
  for (const auto& [given, gradient] : batches) {
    const Tensor input = rounded_to(precision.compute, given);
    const Tensor before_relu = plus(gemm(input, weight1), bias1);
    const Tensor hidden = where_positive(before_relu, before_relu);
    step.outputs.push_back(cast(plus(gemm(hidden, weight2), bias2), precision.compute));

    const Tensor hidden_gradient = where_positive(before_relu, gemm(gradient, transposed(weight2)));
    const Perceptron terms = {gemm(transposed(hidden_gradient), transposed(input)),
                              column_sums(hidden_gradient), gemm(transposed(gradient), transposed(hidden)),
                              column_sums(gradient)};
    for (std::size_t i = 0; i < terms.size(); ++i)
      step.gradients[i] = plus(step.gradients[i], rounded_to(precision.reduce, terms[i]));
  }
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    for (Bits& element : step.gradients[i].elements) element = divide(kF32, element, ranks);
    const Tensor rate = filled(kF32, parameters[i].shape, encode(kF32, -kLearningRate));
    step.updated[i] = plus(parameters[i], multiply(rate, step.gradients[i]));
  }
  return step;
}

}  // namespace rankdiff
