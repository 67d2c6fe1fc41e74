#include "harness/judge/differences.h"

#include <gmock/gmock.h>

#include <cstring>

#include "harness/judge/digest.h"

namespace rankdiff {
namespace {

Value floats(const std::vector<float>& memory, const Shape& strides = {2, 1},
             const char* placements = nullptr) {
  std::string storage(sizeof(float) * memory.size(), ' ');
  std::memcpy(storage.data(), memory.data(), storage.size());
  Value value{View{DType::f32, {2, 2}, strides, 0, storage}};
  if (placements != nullptr) value.global = {DType::f32, {2, 2}, {2, 1}, placements};
  return value;
}

const Plan kPlanOfOneValue{{}, {}, {{"out", "U1", UserCheck{}}}};

std::vector<Reply> on_two_ranks(const Value& value) {
  return {2, Reply{Outcome::returned, {{"out", value}}}};
}

Strings told(const Value& before, const Value& after) {
  Strings lines;
  for (const auto& [tensor, what, old, now, size] :
       differences_of(kPlanOfOneValue, on_two_ranks(before), on_two_ranks(after)))
    lines.push_back(join({tensor, what, old, now, size}, " | "));
  return lines;
}

TEST(Differences, BitsComeWithTheLargestChangeAndItsSize) {
  // Above 4, floats are 2^-21 apart.
  EXPECT_EQ(
      told(floats({1, 2, 4, 8}), floats({0x1.000002p0F, 2, 0x1.000006p2F, 8})),
      Strings{
          "out on ranks 0, 1 | bits | 4 (0x40800000) at [1, 0] | 4.0000014 (0x40800003) | 2 of 4 elements "
          "differ, by at most 1.4e-06 (3 ulp), which is 2e-07 of the largest value"});
  EXPECT_THAT(told(floats({0, 1, 1, 1}), floats({-0.0F, 1, 1, 1})).at(0), testing::EndsWith("sign of zero"));
}

TEST(Differences, TheSameElementsInAnotherOrderDifferOnlyInStrides) {
  EXPECT_EQ(told(floats({1, 2, 3, 4}), floats({1, 3, 2, 4}, {1, 2})),
            Strings{"out on ranks 0, 1 | strides | (2, 1) | (1, 2) | "});
}

TEST(Differences, ElementsAreNotComparedAcrossPlacements) {
  EXPECT_EQ(told(floats({2, 2, 2, 2}, {2, 1}, "R"), floats({1, 1, 1, 1}, {2, 1}, "Psum")),
            Strings{"out on ranks 0, 1 | placements | R | Psum | "});
  EXPECT_THAT(told(floats({1, 2, 3, 4}), floats({1, 2, 3, 4})), testing::IsEmpty());
}

TEST(Differences, TheStoredLayoutTellsPlacementsFromStridesFromBits) {
  const auto layout = [](const Value& value) {
    return split(layout_of(kPlanOfOneValue, on_two_ranks(value)), '/');
  };
  const Strings plain = layout(floats({1, 2, 3, 4}, {2, 1}, "R"));
  EXPECT_EQ(layout(floats({5, 6, 7, 8}, {2, 1}, "R")), plain);
  EXPECT_THAT(layout(floats({1, 2, 3, 4}, {1, 2}, "R")),
              testing::ElementsAre(plain[0], testing::Ne(plain[1])));
  EXPECT_THAT(layout(floats({1, 2, 3, 4}, {2, 1}, "Psum")),
              testing::ElementsAre(testing::Ne(plain[0]), plain[1]));
}

}  // namespace
}  // namespace rankdiff
