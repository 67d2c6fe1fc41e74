#include <gmock/gmock.h>

#include "cases/suites/catalog.h"
#include "harness/judge/judge.h"

namespace rankdiff {
namespace {

// 1 + 2^-8 is a tie in bf16, and the first input lies just above it: rounded once it goes up, and through f32
// it becomes the tie and goes down to 1. The second does the same at 2.
TEST(CastFromF64, MayRoundOnceOrTwiceButNotBoth) {
  const Case c = parse_case("cast/from=f64/to=bf16/input=1.0039062500001");
  Plan plan = c.suite().plan(c, {});
  const auto result = [&](const std::vector<Bits>& bits) {
    const Value output{lay_out({DType::bf16, {std::ssize(bits)}, bits}, Layout::contiguous, 0)};
    return judge(plan, {{Outcome::returned, {{"input", {plan.buffers[0][0].view}}, {"output", output}}}})
        .result;
  };
  EXPECT_EQ(result({0x3f80}).status, Status::pass);
  EXPECT_EQ(result({0x3f80}).choice, "");
  EXPECT_EQ(result({0x3f81}).choice, "method: f64 is rounded once, instead of twice through f32");
  EXPECT_EQ(result({0x3f82}).status, Status::mismatch);

  for (Tensor& legal : std::get<LocalCheck>(plan.checks[0].what).value.alternatives)
    legal = {DType::bf16, {2}, {legal.elements[0], legal.elements[0] + 0x80}};
  EXPECT_EQ(result({0x3f81, 0x4001}).status, Status::pass);
  EXPECT_EQ(result({0x3f81, 0x4000}).status, Status::mismatch);
}

}  // namespace
}  // namespace rankdiff
