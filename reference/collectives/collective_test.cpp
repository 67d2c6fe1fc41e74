#include "reference/collectives/collective.h"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "reference/numbers/testing.h"

namespace rankdiff {
namespace {

// One number a piece.
Pieces pieces(const std::vector<Indices>& values, DType dtype = DType::f32) {
  Pieces result;
  for (const Indices& list : values) {
    result.emplace_back();
    for (const std::int64_t value : list) result.back().push_back(numbers({value}, dtype));
  }
  return result;
}

TEST(Collective, RootedPatternsUseTheirRoot) {
  EXPECT_EQ(run({Pattern::broadcast, ReduceOp::sum, 1}, pieces({{}, {7}, {}})), pieces({{7}, {7}, {7}}));
  EXPECT_EQ(run({Pattern::reduce, ReduceOp::sum, 2}, pieces({{1}, {2}, {4}})), pieces({{}, {}, {7}}));
  EXPECT_EQ(run({Pattern::gather, ReduceOp::sum, 1}, pieces({{1}, {2}})), pieces({{}, {1, 2}}));
  EXPECT_EQ(run({Pattern::scatter, ReduceOp::sum, 1}, pieces({{}, {1, 2}})), pieces({{1}, {2}}));
}

TEST(Collective, SymmetricPatternsFollowTheGroupOrder) {
  EXPECT_EQ(run({Pattern::all_reduce, ReduceOp::max}, pieces({{1}, {2}})), pieces({{2}, {2}}));
  EXPECT_EQ(run({Pattern::all_gather}, pieces({{1}, {2}})), pieces({{1, 2}, {1, 2}}));
  EXPECT_EQ(run({Pattern::reduce_scatter}, pieces({{1, 2}, {10, 20}})), pieces({{11}, {22}}));
  EXPECT_EQ(run({Pattern::all_to_all}, pieces({{1, 2}, {10, 20}})), pieces({{1, 10}, {2, 20}}));
  EXPECT_EQ(run({Pattern::permute}, pieces({{1}, {2}, {3}})), pieces({{3}, {1}, {2}}));
}

TEST(Collective, EachMemberGetsTheLegalResultsOfItsOwnPiece) {
  const auto runs =
      legal_runs({Pattern::reduce_scatter}, pieces({{1, 256, 5}, {2, 1, 5}, {3, 1, 5}}, DType::bf16));
  EXPECT_EQ(runs,
            (std::vector{pieces({{6}, {256}, {15}}, DType::bf16), pieces({{6}, {258}, {15}}, DType::bf16)}));
}

TEST(Collective, TheGradientOfAMaximumGoesToTheWinner) {
  EXPECT_EQ(backward({Pattern::all_reduce, ReduceOp::max}, pieces({{1}, {2}}), pieces({{10}, {20}})),
            pieces({{0}, {30}}));
}

TEST(Packing, ConcatenatesAlongANegativeDimensionAndStacksScalars) {
  EXPECT_EQ(concatenate({counting({2, 1}), counting({2, 1}, 10)}, -1).elements,
            numbers({0, 10, 1, 11}).elements);
  EXPECT_EQ(stack({counting({}, 4), counting({}, 5)}), numbers({4, 5}));
}

double dot(const Pieces& a, const Pieces& b) {
  double sum = 0;
  for (std::size_t member = 0; member < a.size(); ++member) {
    for (std::size_t i = 0; i < a[member].size(); ++i) {
      sum += decode(DType::f32, a[member][i].elements[0]) * decode(DType::f32, b[member].at(i).elements[0]);
    }
  }
  return sum;
}

// Multiples of 60, so that an average is exact.
Pieces any_pieces(const Collective& collective, int size) {
  std::vector<Indices> values(size);
  for (int member = 0; member < size; ++member) {
    while (std::ssize(values[member]) < pieces_sent(collective, size, member))
      values[member].push_back(60 * *rc::gen::inRange<std::int64_t>(-9, 10));
  }
  return pieces(values);
}

// The defining property of a linear map's gradient: <run(x), g> = <x, backward(g)>.
RC_GTEST_PROP(Collective, BackwardIsTheAdjoint, ()) {
  const int size = *rc::gen::resize(100, rc::gen::inRange(1, 7));
  const Collective collective{static_cast<Pattern>(*rc::gen::resize(100, rc::gen::inRange(0, 9))),
                              *rc::gen::element(ReduceOp::sum, ReduceOp::avg), *rc::gen::inRange(0, size),
                              *rc::gen::inRange(0, size)};
  const Pieces sent = any_pieces(collective, size);
  const Pieces gradients = any_pieces(adjoint(collective), size);
  RC_ASSERT(dot(run(collective, sent), gradients) == dot(sent, backward(collective, sent, gradients)));
  RC_ASSERT(double_backward(collective, sent, sent) == run(collective, sent));
}

}  // namespace
}  // namespace rankdiff
