#include "cases/core/gpu_rounding.h"

#include <cmath>
#include <set>

#include "reference/numbers/arithmetic.h"

namespace rankdiff {
namespace {

// One element of each term, as real numbers: one list, or for a complex type two.
struct RealTerms {
  DType dtype;
  std::vector<std::vector<Bits>> parts;
};

RealTerms terms_at(const std::vector<Tensor>& terms, std::size_t element) {
  const bool is_complex = terms.at(0).dtype == DType::c64;
  RealTerms real{is_complex ? DType::f32 : terms[0].dtype,
                 std::vector<std::vector<Bits>>(is_complex ? 2 : 1)};
  for (const Tensor& term : terms) {
    const Bits bits = term.elements.at(element);
    real.parts[0].push_back(is_complex ? real_part(bits) : bits);
    if (is_complex) real.parts[1].push_back(imaginary_part(bits));
  }
  return real;
}

std::vector<Tensor> as_scalars(DType dtype, const std::vector<Bits>& elements) {
  std::vector<Tensor> scalars;
  for (const Bits element : elements) scalars.push_back(filled(dtype, {}, element));
  return scalars;
}

Bits sum_of(DType dtype, const std::vector<Bits>& terms) {
  return reduce(ReduceOp::sum, as_scalars(dtype, terms)).elements[0];
}

bool gpu_may_round(ReduceOp op, const RealTerms& terms) {
  const DType dtype = terms.dtype;
  return std::ranges::any_of(terms.parts, [&](const std::vector<Bits>& part) {
    const auto saturates = [&](Bits term) { return is_fp8(dtype) && std::isinf(decode(dtype, term)); };
    const auto misses = [&](Bits term) {
      const double share = decode(dtype, share_of_average(dtype, term, std::ssize(part)));
      return std::fma(share, static_cast<double>(part.size()), -decode(dtype, term)) != 0;
    };
    return std::ranges::any_of(part, saturates) ||
           (op == ReduceOp::avg && (std::ranges::any_of(part, misses) || misses(sum_of(dtype, part))));
  });
}

// False where no element can round, so that a large tensor need not be looked at.
bool is_exposed(ReduceOp op, const std::vector<Tensor>& terms) {
  const DType dtype = terms.at(0).dtype;
  return terms.size() > 1 && is_defined(op, dtype) &&
         (is_fp8(dtype) || (op == ReduceOp::avg && reciprocal_rounds(dtype, static_cast<int>(terms.size()))));
}

std::set<Bits> gpu_results(ReduceOp op, DType dtype, const std::vector<Bits>& terms) {
  std::set<Bits> results;
  for (const Tensor& legal : legal_reductions(op, as_scalars(dtype, terms)))
    results.insert(legal.elements[0]);
  if (op == ReduceOp::avg) results.insert(share_of_average(dtype, sum_of(dtype, terms), std::ssize(terms)));
  return results;
}

std::set<Bits> gpu_results(ReduceOp op, const RealTerms& terms, DType result) {
  std::set<Bits> results;
  const std::set<Bits> others =
      terms.parts.size() > 1 ? gpu_results(op, terms.dtype, terms.parts[1]) : std::set<Bits>();
  for (const Bits first : gpu_results(op, terms.dtype, terms.parts[0])) {
    if (others.empty()) results.insert(cast(first, terms.dtype, result));
    for (const Bits second : others) results.insert(make_complex(first, second));
  }
  return results;
}

void leave_element_open(Expected& expected, std::size_t element) {
  if (!expected.unsure) expected.unsure = filled(DType::f32, expected.alternatives.at(0).shape, 0);
  expected.unsure->elements.at(element) = encode(DType::f32, std::nan(""));
}

}  // namespace

// A relative error of up to a quarter of the step above 1 is rounded away, whatever the mantissa.
bool reciprocal_rounds(DType dtype, int count) {
  if (is_integral(dtype)) return false;
  const DType real = dtype == DType::c64 ? DType::f32 : dtype;
  const double reciprocal = decode(real, divide(real, from_integer(real, 1), count));
  return std::fabs(std::fma(reciprocal, count, -1)) > std::ldexp(1.0, -format_of(real).fraction_bits - 2);
}

void allow_gpu_reduction(Expected& expected, ReduceOp op, const std::vector<Tensor>& terms) {
  if (std::ssize(terms) > kMostRoundingTerms) return leave_open_where_gpu_rounds(expected, op, terms);
  if (!is_exposed(op, terms)) return;
  const Tensor exact = expected.alternatives.at(0);
  const std::size_t first = expected.alternatives.size();
  for (std::size_t i = 0; i < exact.elements.size(); ++i) {
    const RealTerms column = terms_at(terms, i);
    if (!gpu_may_round(op, column)) continue;
    std::size_t next = first;
    for (const Bits result : gpu_results(op, column, exact.dtype)) {
      if (result == exact.elements[i]) continue;
      if (next == expected.alternatives.size()) expected.alternatives.push_back(exact);
      expected.alternatives[next++].elements[i] = result;
    }
  }
}

void allow_gpu_division(Expected& expected, DType dtype, int count) {
  if (!reciprocal_rounds(dtype, count)) return;
  const Tensor& value = expected.alternatives.at(0);
  allow_gpu_reduction(expected, ReduceOp::avg,
                      std::vector(count, value.dtype == dtype ? value : cast(value, dtype)));
}

void leave_open_where_gpu_rounds(Expected& expected, ReduceOp op, const std::vector<Tensor>& terms) {
  if (!is_exposed(op, terms)) return;
  for (std::size_t i = 0; i < terms[0].elements.size(); ++i) {
    if (gpu_may_round(op, terms_at(terms, i))) leave_element_open(expected, i);
  }
}

void leave_open(Expected& expected) {
  expected.unsure = filled(DType::f32, expected.alternatives.at(0).shape, encode(DType::f32, std::nan("")));
}

}  // namespace rankdiff
