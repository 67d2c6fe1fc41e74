#include "cases/suites/cast/inputs.h"

#include <gmock/gmock.h>

#include "cases/generate/selection.h"
#include "cases/suites/catalog.h"

namespace rankdiff {
namespace {

using testing::IsSupersetOf;

// 464 lies midway between the largest e4m3fn and the next step; 2^-10 midway between zero and the least
// subnormal.
TEST(CastInputs, EdgesHoldEachTieWithItsNeighboursAndTheSpecialValues) {
  EXPECT_THAT(cast_inputs(parse_case("cast/from=f32/to=e4m3fn")).elements,
              IsSupersetOf<Bits>({0x43e7ffff, 0x43e80000, 0x43e80001, 0xc3e80001, 0x3a800000, 0x3a800001, 0,
                                  0x80000000, 1, 0x7f7fffff, 0x7f800000, 0x7f800001, 0xffffffff}));
  // 1 + 2^-8 + 2^-24 rounds to a tie of bf16 on its way through f32.
  EXPECT_THAT(cast_inputs(parse_case("cast/from=f64/to=bf16")).elements,
              testing::Contains(0x3ff0100010000000U));
}

TEST(CastInputs, TheFirstOverflowIsJustPastTheLastTie) {
  EXPECT_EQ(first_overflow(DType::f32, DType::e4m3fn), 0x43e80001U);
  EXPECT_EQ(first_overflow(DType::f32, DType::e5m2), encode(DType::f32, 61440));
  EXPECT_EQ(first_overflow(DType::e4m3fnuz, DType::e4m3fn), std::nullopt);
}

TEST(CastInputs, FullTakesEveryPatternOfF32Once) {
  std::int64_t next = 0;
  Selection({.selectors = {"cast/from=f32/to=e5m2/values=all"}, .tier = Tier::full})
      .for_each(1, [&](const Case& c) {
        EXPECT_EQ(c["first"], std::to_string(next));
        next += cast_input_count(c);
      });
  EXPECT_EQ(next, std::int64_t{1} << 32);
  EXPECT_EQ(cast_inputs(parse_case("cast/values=all/first=4294967295")).elements,
            std::vector<Bits>{0xffffffff});
}

}  // namespace
}  // namespace rankdiff
