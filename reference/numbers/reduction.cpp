#include "reference/numbers/reduction.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <set>
#include <stdexcept>

#include "reference/numbers/arithmetic.h"

namespace rankdiff {
namespace {

using Elements = std::vector<Bits>;

Bits combine(ReduceOp op, DType dtype, Bits a, Bits b) {
  switch (op) {
    case ReduceOp::sum:
    case ReduceOp::avg: return add(dtype, a, b);
    case ReduceOp::max: return less(dtype, a, b) ? b : a;
    case ReduceOp::min: return less(dtype, b, a) ? b : a;
    case ReduceOp::prod: return multiply(dtype, a, b);
    case ReduceOp::band: return a & b;
    case ReduceOp::bor: return a | b;
    case ReduceOp::bxor: return a ^ b;
  }
  throw std::logic_error("unknown reduction");
}

// K2: a step on fp8 elements goes through f16, and saturates.
Bits combine_saturating(ReduceOp op, DType dtype, Bits a, Bits b) {
  const Bits wide = combine(op, DType::f16, cast(a, dtype, DType::f16), cast(b, dtype, DType::f16));
  return saturating_cast(wide, DType::f16, dtype);
}

// The results of every binary tree over the terms, built up from those of each subset.
std::set<Bits> every_order(ReduceOp op, DType dtype, const Elements& terms) {
  std::vector<std::set<Bits>> results(std::size_t{1} << terms.size());
  for (std::size_t subset = 1; subset < results.size(); ++subset) {
    if (std::has_single_bit(subset)) results[subset] = {terms[std::countr_zero(subset)]};
    for (std::size_t left = (subset - 1) & subset; left > subset - left; left = (left - 1) & subset) {
      for (const Bits a : results[left]) {
        for (const Bits b : results[subset - left]) {
          results[subset].insert(combine(op, dtype, a, b));
          if (is_fp8(dtype)) results[subset].insert(combine_saturating(op, dtype, a, b));
        }
      }
    }
  }
  return results.back();
}

// N7: an average divides last, divides first, or multiplies first by the rounded reciprocal.
std::set<Bits> every_average(DType dtype, const Elements& terms) {
  const std::int64_t count = std::ssize(terms);
  Elements divided;
  Elements scaled;
  for (const Bits term : terms) {
    divided.push_back(divide(dtype, term, count));
    scaled.push_back(share_of_average(dtype, term, count));
  }
  std::set<Bits> results = every_order(ReduceOp::sum, dtype, divided);
  results.merge(every_order(ReduceOp::sum, dtype, scaled));
  for (const Bits sum : every_order(ReduceOp::sum, dtype, terms)) results.insert(divide(dtype, sum, count));
  return results;
}

// N8: any term that compares equal to the extremum; any term at all next to a NaN.
std::set<Bits> every_extremum(ReduceOp op, DType dtype, const Elements& terms) {
  const bool unordered =
      std::ranges::any_of(terms, [&](Bits term) { return std::isnan(decode(dtype, term)); });
  std::set<Bits> results;
  for (const Bits term : terms) {
    const auto beats = [&](Bits other) { return combine(op, dtype, term, other) != term; };
    if (!unordered && std::ranges::any_of(terms, beats)) continue;
    results.insert(term);
    if (is_fp8(dtype) && terms.size() > 1) results.insert(combine_saturating(op, dtype, term, term));
  }
  return results;
}

std::set<Bits> legal_elements(ReduceOp op, DType dtype, Elements terms) {
  if (is_extremum(op)) return every_extremum(op, dtype, terms);
  std::set<Bits> results = op == ReduceOp::avg ? every_average(dtype, terms) : every_order(op, dtype, terms);
  if (format_of(dtype).bytes < 4) {
    for (Bits& term : terms) term = cast(term, dtype, DType::f32);
    for (const Bits wide : legal_elements(op, DType::f32, terms))
      results.insert(cast(wide, DType::f32, dtype));
  }
  return results;
}

}  // namespace

std::optional<ReduceOp> reduce_op_named(std::string_view name) {
  const auto* found = std::ranges::find(kReduceOpNames, name);
  if (found == kReduceOpNames.end()) return std::nullopt;
  return static_cast<ReduceOp>(found - kReduceOpNames.begin());
}

Bits share_of_average(DType dtype, Bits term, std::int64_t count) {
  const Bits reciprocal = divide(dtype, from_integer(dtype, 1), count);
  return is_fp8(dtype) ? combine_saturating(ReduceOp::prod, dtype, term, reciprocal)
                       : multiply(dtype, term, reciprocal);
}

Tensor reduce(ReduceOp op, const std::vector<Tensor>& terms) {
  Tensor result = terms.at(0);
  for (std::size_t i = 0; i < result.elements.size(); ++i) {
    Bits& element = result.elements[i];
    for (std::size_t term = 1; term < terms.size(); ++term) {
      element = combine(op, result.dtype, element, terms[term].elements.at(i));
    }
    if (op == ReduceOp::avg) element = divide(result.dtype, element, std::ssize(terms));
  }
  return result;
}

std::vector<Tensor> legal_reductions(ReduceOp op, const std::vector<Tensor>& terms) {
  const Tensor folded = reduce(op, terms);
  std::vector<Tensor> results = {folded};
  if (!is_floating(folded.dtype)) return results;
  if (std::ssize(terms) > kMostRoundingTerms)
    throw std::invalid_argument("too many terms to try every order");
  for (std::size_t i = 0; i < folded.elements.size(); ++i) {
    Elements column;
    for (const Tensor& term : terms) column.push_back(term.elements[i]);
    std::size_t next = 1;
    for (const Bits element : legal_elements(op, folded.dtype, column)) {
      if (element == folded.elements[i]) continue;
      if (next == results.size()) results.push_back(folded);
      results[next++].elements[i] = element;
    }
  }
  return results;
}

Tensor reduction_derivative(ReduceOp op, const std::vector<Tensor>& terms, std::size_t term) {
  const Tensor& own = terms.at(term);
  Tensor derivative = filled(own.dtype, own.shape, from_integer(own.dtype, 1));
  if (is_extremum(op)) {
    const Tensor extremum = reduce(op, terms);
    for (std::size_t i = 0; i < own.elements.size(); ++i) {
      if (own.elements[i] != extremum.elements[i]) derivative.elements[i] = 0;
    }
  } else if (op == ReduceOp::prod) {
    std::vector<Tensor> others = terms;
    others[term] = derivative;
    derivative = reduce(op, others);
  } else {
    throw std::invalid_argument("only max, min and prod have a derivative that depends on the terms");
  }
  return derivative;
}

}  // namespace rankdiff
