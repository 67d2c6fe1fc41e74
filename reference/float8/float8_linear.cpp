#include "reference/float8/float8_linear.h"

#include "reference/numbers/arithmetic.h"

namespace rankdiff {
namespace {

// F3: a * b^T in f32.
Tensor unrounded_product(const Float8Linear& layer, const GemmCasts& casts, const Tensor& a, const Tensor& b,
                         const Float8Steps& steps) {
  if (!casts) return steps.gemm(cast(a, layer.compute), cast(b, layer.compute));
  return steps.scaled_gemm(quantize(a, casts->first, steps), quantize(b, casts->second, steps),
                           layer.unscaling);
}

// F4: a gemm's result in the compute type.
Tensor rounded_result(const Float8Linear& layer, const GemmCasts& casts, const Tensor& result) {
  const bool by_rows = casts && (casts->first.per_row || casts->second.per_row);
  return cast(layer.through_bf16 && by_rows ? cast(result, DType::bf16) : result, layer.compute);
}

Tensor product(const Float8Linear& layer, const GemmCasts& casts, const Tensor& a, const Tensor& b,
               const Float8Steps& steps) {
  return rounded_result(layer, casts, unrounded_product(layer, casts, a, b, steps));
}

Tensor with_bias(Tensor output, const Tensor& bias) {
  const Tensor row = cast(bias, output.dtype);
  for (std::size_t i = 0; i < output.elements.size(); ++i)
    output.elements[i] = add(output.dtype, output.elements[i], row.elements[i % row.elements.size()]);
  return output;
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

  // F6: the bias is rounded, and added by itself or within the gemm.
  const Tensor bias = cast(*given.bias, layer.compute);
  result.output =
      layer.fuses_bias
          ? rounded_result(layer, layer.output,
                           with_bias(unrounded_product(layer, layer.output, input, weight, steps), bias))
          : with_bias(result.output, bias);
  const Tensor ones = filled(layer.compute, {1, gradient.shape.at(0)}, from_integer(layer.compute, 1));
  result.bias = cast(product(layer, std::nullopt, ones, transposed(gradient), steps), given.bias->dtype);
  result.bias->shape = bias.shape;
  return result;
}

}  // namespace rankdiff
