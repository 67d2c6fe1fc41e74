#include "reference/numbers/reduction.h"

#include <gtest/gtest.h>

#include <cmath>
#include <set>

#include "reference/numbers/arithmetic.h"
#include "reference/numbers/testing.h"

namespace rankdiff {
namespace {

std::set<Bits> legal(ReduceOp op, DType dtype, const std::vector<double>& values) {
  std::vector<Tensor> terms;
  for (const double value : values) terms.push_back(filled(dtype, {}, encode(dtype, value)));
  std::set<Bits> results;
  for (const Tensor& result : legal_reductions(op, terms)) results.insert(result.elements[0]);
  return results;
}

TEST(Reduction, FoldsEachOperation) {
  const std::vector<Tensor> terms = {numbers({6, -3}, DType::i32), numbers({12, 5}, DType::i32)};
  const std::vector<Indices> expected = {{18, 2},   {9, 1}, {12, 5},  {6, -3},
                                         {72, -15}, {4, 5}, {14, -3}, {10, -8}};
  for (std::size_t op = 0; op < expected.size(); ++op) {
    EXPECT_EQ(reduce(static_cast<ReduceOp>(op), terms), numbers(expected[op], DType::i32))
        << kReduceOpNames.at(op);
  }
}

TEST(Reduction, IntegersWrapAndTruthsStayTrue) {
  EXPECT_EQ(reduce(ReduceOp::sum, {numbers({100}, DType::i8), numbers({100}, DType::i8)}),
            numbers({-56}, DType::i8));
  EXPECT_EQ(reduce(ReduceOp::sum, {numbers({1}, DType::boolean), numbers({1}, DType::boolean)}).elements[0],
            1U);
}

TEST(Reduction, MultipliesComplexNumbers) {
  const auto number = [](double real, double imaginary) {
    return make_complex(encode(DType::f32, real), encode(DType::f32, imaginary));
  };
  EXPECT_EQ(multiply(DType::c64, number(1, 2), number(3, 4)), number(-5, 10));
}

TEST(Reduction, ListsTheResultOfEveryOrder) {
  // 256 + 1 is a tie in bfloat16 and stays 256, but 1 + 1 first gives 258.
  EXPECT_EQ(legal(ReduceOp::sum, DType::bf16, {256, 1, 1}),
            (std::set{encode(DType::bf16, 256), encode(DType::bf16, 258)}));
  EXPECT_EQ(legal(ReduceOp::sum, DType::f32, {256, 1, 1}), std::set{encode(DType::f32, 258)});
}

TEST(Reduction, AllowsAWiderAccumulator) {
  // Every order in float16 overflows or not; the product 60000 * 2 * 0.25 is 30000 in float32.
  EXPECT_EQ(legal(ReduceOp::prod, DType::f16, {60000, 2, 0.25}),
            (std::set<Bits>{encode(DType::f16, 30000), 0x7c00}));
  // Each narrow order rounds 1 + 2^-8 + 2^-16 down to 1; the exact sum lies above the tie.
  EXPECT_TRUE(
      legal(ReduceOp::sum, DType::bf16, {1, 0x1p-8, 0x1p-17}).contains(encode(DType::bf16, 1 + 0x1p-7)));
}

TEST(Reduction, LeavesNaNAndTheSignOfZeroOpenUnderAnExtremum) {
  EXPECT_EQ(legal(ReduceOp::max, DType::f32, {0.0, -0.0, -1}), (std::set<Bits>{0, 0x80000000}));
  EXPECT_EQ(legal(ReduceOp::max, DType::f32, {1, NAN, 2}).size(), 3U);
  EXPECT_EQ(legal(ReduceOp::min, DType::f32, {1, 3, 2}), std::set{encode(DType::f32, 1)});
}

TEST(Reduction, DifferentiatesExtremaAndProducts) {
  const std::vector<Tensor> terms = {numbers({2, 7}), numbers({3, 5}), numbers({4, -1})};
  EXPECT_EQ(reduction_derivative(ReduceOp::max, terms, 0), numbers({0, 1}));
  EXPECT_EQ(reduction_derivative(ReduceOp::prod, terms, 0), numbers({12, -5}));
}

TEST(Reduction, AStepInFp8MaySaturate) {
  const auto legal = [](ReduceOp op, DType dtype, double a, double b) {
    std::set<Bits> found;
    for (const Tensor& result :
         legal_reductions(op, {filled(dtype, {}, encode(dtype, a)), filled(dtype, {}, encode(dtype, b))}))
      found.insert(result.elements[0]);
    return found;
  };
  EXPECT_EQ(legal(ReduceOp::sum, DType::e4m3fn, 448, 448), (std::set<Bits>{0x7e, 0x7f}));
  EXPECT_EQ(legal(ReduceOp::max, DType::e5m2, INFINITY, 1), (std::set<Bits>{0x7b, 0x7c}));
  EXPECT_EQ(legal(ReduceOp::sum, DType::f16, 65504, 65504), (std::set<Bits>{0x7c00}));
}

TEST(Reduction, TheTopBitOfAnUnsignedTypeIsNoSign) {
  const std::vector<Tensor> terms = {filled(DType::u64, {}, Bits{1} << 63), filled(DType::u64, {}, 2)};
  EXPECT_EQ(reduce(ReduceOp::min, terms).elements[0], 2U);
  EXPECT_EQ(reduce(ReduceOp::avg, terms).elements[0], (Bits{1} << 62) + 1);
}

TEST(LegalReductions, IntegersHaveOneResultHoweverManyTermsThereAre) {
  EXPECT_EQ(legal_reductions(ReduceOp::sum, std::vector(20, filled(DType::i32, {}, 3))),
            std::vector{filled(DType::i32, {}, 60)});
}

}  // namespace
}  // namespace rankdiff
