#include "cases/core/inputs.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "cases/core/notation.h"

namespace rankdiff {
namespace {

TEST(Inputs, NoOrderChangesAnExactReduction) {
  for (const DType dtype :
       {DType::f64, DType::f32, DType::f16, DType::bf16, DType::e4m3fn, DType::e5m2fnuz}) {
    for (const ReduceOp op : {ReduceOp::sum, ReduceOp::prod, ReduceOp::max, ReduceOp::avg}) {
      for (const int terms : {2, 3, 4, 6}) {
        const auto drawn = Inputs("seed").draw({.dtype = dtype, .shape = {12}, .op = op, .terms = terms});
        EXPECT_EQ(legal_reductions(op, drawn).size(), 1U)
            << spell(dtype) << " " << name_of(op) << " " << terms;
      }
    }
  }
}

TEST(Inputs, DroppingAnyRankChangesEveryElementOfASum) {
  const auto terms =
      Inputs("seed").draw({.dtype = DType::bf16, .shape = {50}, .op = ReduceOp::sum, .terms = 8});
  for (const Tensor& term : terms) {
    EXPECT_EQ(std::ranges::count(term.elements, 0), 0);
    EXPECT_GT(std::set(term.elements.begin(), term.elements.end()).size(), 30U);
  }
}

TEST(Inputs, RoundingValuesReallyRound) {
  const auto terms =
      Inputs("seed").draw({.shape = {20}, .values = Values::rounding, .op = ReduceOp::sum, .terms = 4});
  EXPECT_GT(legal_reductions(ReduceOp::sum, terms).size(), 1U);
}

TEST(Inputs, MovedDataUsesTheWholeFormat) {
  const Tensor floats = Inputs("seed").draw({.shape = {2000}})[0];
  for (const Bits special : {0x0U, 0x80000000U, 0x1U, 0x7f7fffffU, 0x7f800000U, 0xff800000U})
    EXPECT_GT(std::ranges::count(floats.elements, special), 0);
  const Tensor integers = Inputs("seed").draw({.dtype = DType::i64, .shape = {2000}})[0];
  for (const Bits special : {largest(DType::i64), sign_bit(DType::i64)})
    EXPECT_GT(std::ranges::count(integers.elements, special), 0);
}

TEST(Inputs, TermsForACastRoundAndThenAddExactly) {
  auto terms =
      Inputs("seed").draw({.shape = {40}, .op = ReduceOp::sum, .terms = 3, .rounds_to = DType::bf16});
  const Tensor without_cast = reduce(ReduceOp::sum, terms);
  for (Tensor& term : terms) term = cast(term, DType::bf16);
  EXPECT_EQ(legal_reductions(ReduceOp::sum, terms).size(), 1U);
  EXPECT_NE(cast(reduce(ReduceOp::sum, terms), DType::f32), without_cast);
}

TEST(Inputs, NoInputOverflowsACastToFp8) {
  const Tensor value = Inputs("seed").draw({.shape = {2000}, .rounds_to = DType::e4m3fn})[0];
  for (const Bits bits : value.elements) {
    EXPECT_FALSE(std::fabs(decode(DType::f32, bits)) > 464);
  }
}

TEST(Inputs, SpreadValuesDivideExactly) {
  const Tensor value = Inputs("seed").draw({.dtype = DType::bf16, .shape = {40}, .spread = 3})[0];
  for (const Bits bits : value.elements) {
    const double third = decode(DType::bf16, encode(DType::bf16, decode(DType::bf16, bits) / 3));
    EXPECT_EQ(3 * third, decode(DType::bf16, bits));
  }
}

}  // namespace
}  // namespace rankdiff
