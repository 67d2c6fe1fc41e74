// Element-wise reductions over the terms that several ranks hold (rules N6 to N8).
#pragma once

#include <array>
#include <optional>
#include <string_view>
#include <vector>

#include "reference/numbers/tensor.h"

namespace rankdiff {

enum class ReduceOp { sum, avg, max, min, prod, band, bor, bxor };

inline constexpr std::array<std::string_view, 8> kReduceOpNames = {"sum",  "avg",  "max", "min",
                                                                   "prod", "band", "bor", "bxor"};

constexpr std::string_view name_of(ReduceOp op) { return kReduceOpNames.at(static_cast<std::size_t>(op)); }
constexpr bool is_linear(ReduceOp op) { return op == ReduceOp::sum || op == ReduceOp::avg; }
constexpr bool is_extremum(ReduceOp op) { return op == ReduceOp::max || op == ReduceOp::min; }
constexpr bool is_bitwise(ReduceOp op) { return op >= ReduceOp::band; }
std::optional<ReduceOp> reduce_op_named(std::string_view name);

// N6: complex numbers have no order, and only integral types have bits to combine.
constexpr bool is_defined(ReduceOp op, DType dtype) {
  return is_bitwise(op) ? is_integral(dtype) : !(is_extremum(op) && dtype == DType::c64);
}

// N6: the terms folded from first to last. For order-independent terms this is the only legal result.
Tensor reduce(ReduceOp op, const std::vector<Tensor>& terms);

// K1: what NCCL adds up for a floating average: the term times the rounded reciprocal of their number.
Bits share_of_average(DType dtype, Bits term, std::int64_t count);

// The most terms whose every order `legal_reductions` will try.
inline constexpr int kMostRoundingTerms = 8;

// N7, N8, K2: a result is legal if each of its elements equals that element of one of these tensors.
// Only real floating types get more than `reduce` gives, so complex terms must be order-independent.
std::vector<Tensor> legal_reductions(ReduceOp op, const std::vector<Tensor>& terms);

// G3: the derivative of the reduction with respect to one term. An extremum must have no ties.
Tensor reduction_derivative(ReduceOp op, const std::vector<Tensor>& terms, std::size_t term);

}  // namespace rankdiff
