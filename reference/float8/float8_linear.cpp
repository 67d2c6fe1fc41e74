#include "reference/float8/float8_linear.h"

#include "reference/numbers/arithmetic.h"

namespace rankdiff {
namespace {

// F4: a * b^T in the compute type.
Tensor product(const Float8Linear& layer, const GemmCasts& casts, const Tensor& a, const Tensor& b,
               const Float8Steps& steps) {
  if (!casts) return cast(steps.gemm(cast(a, layer.compute), cast(b, layer.compute)), layer.compute);
  const auto& [left, right] = *casts;
  Tensor result = steps.scaled_gemm(quantize(a, left, steps), quantize(b, right, steps), layer.unscaling);
  if (layer.through_bf16 && (left.per_row || right.per_row)) result = cast(result, DType::bf16);
  return cast(result, layer.compute);
}

}  // namespace

LinearTensors run(const Float8Linear& layer, const LinearTensors& given, const Float8Steps& steps) {
  // F5: the input is rounded to the compute type first. The weight is quantised as it is.
  const Tensor input = cast(given.input, layer.compute);
  const Tensor& weight = given.weight;
  const Tensor& gradient = given.output;
  LinearTensors result{
      .input = cast(product(layer, layer.grad_input, gradient, transposed(weight), steps), given.input.dtype),
      .weight = cast(product(layer, layer.grad_weight, transposed(gradient), transposed(input), steps),
                     weight.dtype),
      .output = product(layer, layer.output, input, weight, steps)};
  if (!given.bias) return result;

  // F6: the bias is rounded and added by itself.
  const Tensor bias = cast(*given.bias, layer.compute);
  for (std::size_t i = 0; i < result.output.elements.size(); ++i)
    result.output.elements[i] =
        add(layer.compute, result.output.elements[i], bias.elements[i % bias.elements.size()]);
  const Tensor ones = filled(layer.compute, {1, gradient.shape.at(0)}, from_integer(layer.compute, 1));
  result.bias = cast(product(layer, std::nullopt, ones, transposed(gradient), steps), given.bias->dtype);
  result.bias->shape = bias.shape;
  return result;
}

}  // namespace rankdiff
