#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <algorithm>

#include "reference/dtensor/local_view.h"
#include "reference/dtensor/redistribute.h"
#include "reference/numbers/arithmetic.h"
#include "reference/numbers/testing.h"

namespace rankdiff {
namespace {

using Locals = std::vector<Tensor>;

Locals shards(std::int64_t count, const Mesh& mesh, const Placements& placements) {
  return distribute(counting({count}), mesh, placements).locals;
}

TEST(Sharding, TrailingShardsAreShortOrEmpty) {
  EXPECT_EQ(shards(5, ascending_mesh({4}), {Shard{0}}),
            (Locals{numbers({0, 1}), numbers({2, 3}), numbers({4}), numbers({})}));
}

TEST(Sharding, NestedShardsApplyLeftToRight) {
  EXPECT_EQ(shards(5, ascending_mesh({2, 2}), {Shard{0}, Shard{0}}),
            (Locals{numbers({0, 1}), numbers({2}), numbers({3}), numbers({4})}));
}

TEST(Sharding, AStridedShardGivesTheRightToLeftOrder) {
  EXPECT_EQ(shards(8, ascending_mesh({2, 2}), {Shard{0, 2}, Shard{0}}),
            (Locals{numbers({0, 1}), numbers({4, 5}), numbers({2, 3}), numbers({6, 7})}));
}

TEST(Sharding, FollowsCoordinatesAndNotRanks) {
  const Mesh transposed{{2, 2}, {0, 2, 1, 3}};
  EXPECT_EQ(shards(2, transposed, {Shard{0}, Replicate{}}),
            (Locals{numbers({0}), numbers({1}), numbers({0}), numbers({1})}));
  EXPECT_TRUE(rises_along_every_dim(transposed));
  EXPECT_FALSE(rises_along_every_dim({{4}, {0, 2, 1, 3}}));
}

TEST(Sharding, CountsDimensionsFromTheBack) {
  EXPECT_EQ(distribute(counting({2, 2}), ascending_mesh({2}), {Shard{-1}}).locals[1].elements,
            numbers({1, 3}).elements);
}

TEST(Partial, ReducesEachMeshDimensionWithItsOwnOperation) {
  const Locals terms = {numbers({1}), numbers({3}), numbers({10}), numbers({30})};
  const DistTensor tensor =
      from_terms(terms, ascending_mesh({2, 2}), {Partial{ReduceOp::sum}, Partial{ReduceOp::avg}});
  EXPECT_EQ(logical_value(tensor), numbers({22}));
  EXPECT_FALSE(mixes_partials(tensor.placements));
  EXPECT_TRUE(mixes_partials({Partial{ReduceOp::sum}, Partial{ReduceOp::max}}));
}

TEST(Redistribute, CastsTheGradientBeforeItIsSummed) {
  const Mesh mesh = ascending_mesh({2});
  const DistTensor input = distribute(numbers({0}), mesh, {Replicate{}});
  const DistTensor gradient = from_terms({numbers({256}), numbers({1})}, mesh, {Partial{}});
  EXPECT_EQ(redistribute_backward(gradient, input).locals[0], numbers({257}));
  EXPECT_EQ(redistribute_backward(gradient, input, DType::bf16).locals[0], numbers({256}));
}

TEST(Redistribute, ReturnsTheForwardType) {
  const DistTensor input = distribute(numbers({257, 3}), ascending_mesh({2}), {Shard{0}});
  EXPECT_EQ(redistribute(input, {Replicate{}}, DType::bf16).locals[1], numbers({256, 3}, DType::bf16));
}

TEST(LocalView, AStatedPartialGradientIsSummed) {
  const DistTensor weight = distribute(numbers({5}), ascending_mesh({2}), {Replicate{}});
  EXPECT_EQ(logical_value(to_local_backward({numbers({1}), numbers({2})}, weight, Placements{Partial{}})),
            numbers({3}));
}

TEST(LocalView, TheGradientOfAPartialIsReplicatedUnscaled) {
  const DistTensor gradient = distribute(numbers({1, 2}), ascending_mesh({2}), {Shard{0}});
  EXPECT_EQ(from_local_backward(gradient, {Partial{ReduceOp::avg}}, std::nullopt).locals,
            Locals(2, numbers({1, 2})));
}

TEST(LocalView, LocalMapKeepsAnUnevenShape) {
  const DistTensor input = distribute(numbers({1, 2, 3}), ascending_mesh({2}), {Shard{0}});
  EXPECT_EQ(logical_value(local_map(square, input, input.placements)), numbers({1, 4, 9}));
}

Shape any_extents(std::int64_t least, std::int64_t most) {
  return *rc::gen::container<Shape>(*rc::gen::inRange<std::size_t>(1, 4), rc::gen::inRange(least, most + 1));
}

Placements any_placements(const Mesh& mesh, const Shape& shape) {
  Placements placements;
  const auto op = *rc::gen::element(ReduceOp::sum, ReduceOp::avg, ReduceOp::max, ReduceOp::prod);
  while (placements.size() < mesh.shape.size()) {
    const int dim = *rc::gen::inRange(0, static_cast<int>(shape.size()));
    const Placements choices = {Replicate{}, Shard{dim}, Shard{dim, *rc::gen::inRange(1, 4)}, Partial{op}};
    placements.push_back(choices[*rc::gen::inRange(0, 4)]);
  }
  return placements;
}

RC_GTEST_PROP(Redistribute, KeepsTheLogicalValue, ()) {
  Mesh mesh = ascending_mesh(any_extents(1, 3));
  std::rotate(mesh.ranks.begin(), mesh.ranks.begin() + *rc::gen::inRange(0, mesh.size()), mesh.ranks.end());
  const Tensor value = counting(any_extents(0, 5), 1);
  const DistTensor moved = redistribute(distribute(value, mesh, any_placements(mesh, value.shape)),
                                        any_placements(mesh, value.shape));
  RC_ASSERT(full_tensor(moved).locals == Locals(mesh.size(), value));
}

RC_GTEST_PROP(Redistribute, KeepsTheLogicalValueOnLargeMeshes, ()) {
  const Mesh mesh = ascending_mesh(
      *rc::gen::element(Shape{4096}, Shape{64, 64}, Shape{2, 2048}, Shape{16, 16, 16}, Shape{7, 31, 11}));
  const Tensor value = counting(*rc::gen::element(Shape{5}, Shape{4, 3}, Shape{70}), 1);
  const DistTensor moved = redistribute(distribute(value, mesh, any_placements(mesh, value.shape)),
                                        any_placements(mesh, value.shape));
  RC_ASSERT(full_tensor(moved).locals == Locals(mesh.size(), value));
}

RC_GTEST_PROP(Sharding, GivesEveryElementToExactlyOneRank, ()) {
  const Mesh mesh = ascending_mesh(any_extents(1, 4));
  const std::int64_t count = *rc::gen::inRange(0, 40);
  Placements placements;
  while (placements.size() < mesh.shape.size()) placements.emplace_back(Shard{0, *rc::gen::inRange(1, 4)});
  Indices held;
  for (int rank = 0; rank < mesh.size(); ++rank) {
    const Region region = region_of({count}, mesh, placements, rank);
    held.insert(held.end(), region[0].begin(), region[0].end());
  }
  std::ranges::sort(held);
  RC_ASSERT(held == whole({count})[0]);
}

TEST(Sharding, RefusesARankOutsideTheMesh) {
  EXPECT_THROW(region_of({5}, ascending_mesh({2}), {Shard{0}}, 2), std::out_of_range);
}

}  // namespace
}  // namespace rankdiff
