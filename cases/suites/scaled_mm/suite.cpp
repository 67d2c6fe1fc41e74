// torch._scaled_mm on one rank: a · bᵀ of two fp8 matrices, times their scales. `shape` is M x K x N.
#include <algorithm>
#include <cmath>

#include "cases/core/keys.h"
#include "kernels/tensors.h"
#include "reference/float8/tensor_cores.h"

namespace rankdiff {
namespace {

constexpr std::int64_t kDeepestSum = 64;

void validate_scaled_mm(const Case& c) {
  const Shape shape = c.shape();
  require(shape.size() == 3 && element_count(shape) > 0, "shape must be MxKxN, with no extent of 0");
  require(c["values"] == "monomial" || shape[1] <= kDeepestSum,
          "sums are exact up to K=64; use values=monomial");
}

// I9. Only `a` is monomial, so that each element of the product still has at most one term.
Tensor draw_operand(const Case& c, const std::string& key, std::int64_t rows, Random& random) {
  const DType dtype = c.dtype(key);
  const std::int64_t depth = c.shape()[1];
  const auto draw = [&]() -> Bits {
    const Bits sign = random.one_in(2) ? sign_bit(dtype) : 0;
    if (c["values"] == "monomial")
      return sign | (1 + random.below(static_cast<std::int64_t>(largest(dtype))));
    if (c["values"] == "narrow") return sign | from_integer(dtype, 1 + random.below(7));
    return sign | (encode(dtype, 1) + random.below(5 << format_of(dtype).fraction_bits));
  };
  Tensor matrix = filled(dtype, {rows, depth}, 0);
  if (c["values"] != "monomial" || key == "b") {
    std::ranges::generate(matrix.elements, draw);
  } else {
    for (std::int64_t row = 0; row < rows; ++row) matrix.elements[row * depth + random.below(depth)] = draw();
  }
  return matrix;
}

// Powers of two, for which all of F3's ways agree. The call multiplies by them; `Quantized` holds divisors.
Quantized draw_scaled(const Case& c, const std::string& key, std::int64_t rows, Random& random) {
  Quantized operand{draw_operand(c, key, rows, random)};
  for (std::int64_t row = 0; row < rows; ++row) {
    const bool own = row == 0 || c["scaling"] == "row";
    operand.scales.push_back(own ? std::ldexp(1.0F, static_cast<int>(random.below(6)) - 1)
                                 : operand.scales[0]);
  }
  return operand;
}

Tensor multipliers_of(const Case& c, const Quantized& operand, const Shape& shape) {
  std::vector<float> values;
  for (const float scale : operand.scales) values.push_back(1 / scale);
  return c["scaling"] == "row" ? tensor_of(values, shape) : tensor_of({values[0]}, {});
}

Plan plan_scaled_mm(const Case& c, const Conventions& conventions) {
  const Shape shape = c.shape();
  Random random(stable_hash(c.id()));
  const Quantized a = draw_scaled(c, "a", shape[0], random);
  const Quantized b = draw_scaled(c, "b", shape[2], random);
  const DType out = c.dtype("out_dtype");
  Expected expected{{cast(kernels::scaled_gemm(a, b, Unscaling::together_last), out)}, false};
  if (conventions.on_gpu()) expected.unsure = sure_scaled_gemm(a, b, Unscaling::together_last);

  Plan plan{{{{"a", lay_out(a.data, Layout::contiguous, 0)},
              {"b", lay_out(transposed(b.data), Layout::transposed, 1)},
              {"scale_a", lay_out(multipliers_of(c, a, {shape[0], 1}), Layout::contiguous, 2)},
              {"scale_b", lay_out(multipliers_of(c, b, {1, shape[2]}), Layout::contiguous, 3)}}}};
  plan.checks.push_back({"output", "F11", LocalCheck{0, std::move(expected)}});
  const bool all_e4m3 = c["a"] == "e4m3fn" && c["b"] == "e4m3fn";
  const bool has_kernel =
      c["scaling"] == "row" ? all_e4m3 && out == DType::bf16 : c["a"] != "e5m2" || c["b"] != "e5m2";
  plan.may_refuse_if(conventions.on_gpu() && (shape[1] % 16 != 0 || shape[2] % 16 != 0 || !has_kernel),
                     "B5: the GPU has no fp8 gemm for these extents and types");
  return plan;
}

Space scaled_mm_space(const std::vector<int>& worlds) {
  if (std::ranges::count(worlds, 1) == 0) return {};
  return {.factors = {{"shape", {"16x16x16", "16x64x32", "1x16x16", "33x32x48", "3x5x2"}},
                      {"a", {"e4m3fn", "e5m2"}},
                      {"b", {"e4m3fn", "e5m2"}},
                      {"out_dtype", {"f32", "bf16", "f16"}},
                      {"scaling", {"tensor", "row"}},
                      {"fast_accum", {"0", "1"}},
                      {"values", {"narrow", "window", "monomial"}}},
          .nightly = {{"shape", "a", "b", "out_dtype", "scaling", "values"}},
          .full = {"shape", "a", "b", "out_dtype", "scaling", "fast_accum", "values"}};
}

}  // namespace

Suite scaled_mm_suite() {
  return {
      .name = "scaled_mm",
      .keys = {shape_key("16x16x16"), choice_key("a", {"e4m3fn", "e5m2"}),
               choice_key("b", {"e4m3fn", "e5m2"}), choice_key("out_dtype", {"f32", "bf16", "f16"}),
               choice_key("scaling", {"tensor", "row"}), flag_key("fast_accum"),
               with_role(Role::values, choice_key("values", {"narrow", "window", "monomial"})), seed_key()},
      .validate = validate_scaled_mm,
      .plan = plan_scaled_mm,
      .space = scaled_mm_space,
      .calls = [](const CaseId&) { return Strings{"_scaled_mm"}; }};
}

}  // namespace rankdiff
