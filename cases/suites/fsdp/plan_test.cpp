#include <gmock/gmock.h>

#include "cases/model/testing.h"
#include "cases/suites/catalog.h"
#include "cases/suites/fsdp/step.h"
#include "reference/numbers/arithmetic.h"

namespace rankdiff {
namespace {

using testing::HasSubstr;

// NCCL's average, and torch's division by a number on a GPU, multiply by the rounded reciprocal.
TEST(Fsdp, TakesJustTheWorldSizesWhoseReciprocalLosesNothing) {
  for (int world = 1; world <= 8; ++world) {
    bool is_exact = true;
    for (const DType dtype : {DType::f32, DType::f16, DType::bf16}) {
      for (int share = 1; share * world <= 256; ++share) {
        is_exact = is_exact && multiply(dtype, from_integer(dtype, share * world),
                                        encode(dtype, 1.0 / world)) == from_integer(dtype, share);
      }
    }
    EXPECT_EQ(averages_exactly(world), is_exact) << world;
  }
}

TEST(Fsdp, RefusesACaseWhoseBitsWouldDependOnAnOrder) {
  EXPECT_THAT(complaint_of([] { parse_case("fsdp/mesh=7"); }), HasSubstr("exact only on"));
  EXPECT_THAT(complaint_of([] { parse_case("fsdp/shape=16x16x16/param_dtype=bf16"); }),
              HasSubstr("would round"));
  EXPECT_NO_THROW(parse_case("fsdp/mesh=8/shape=16x16x16/batches=3"));
}

}  // namespace
}  // namespace rankdiff
