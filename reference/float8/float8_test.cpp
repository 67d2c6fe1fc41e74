#include <gmock/gmock.h>

#include <cmath>

#include "reference/float8/float8_linear.h"

namespace rankdiff {
namespace {

using testing::ElementsAre;

Tensor matrix(const std::vector<float>& values, std::int64_t rows) {
  return tensor_of(values, {rows, std::ssize(values) / rows});
}

TEST(Float8, TheScaleMapsTheLargestMagnitudeToTheFormatsLargest) {
  EXPECT_EQ(scale_for(7, {DType::e4m3fn}), 64);
  EXPECT_EQ(scale_for(7, {DType::e5m2}), 8192);
  EXPECT_EQ(scale_for(8, {DType::e4m3fn, false, true}), 32);
  EXPECT_EQ(scale_for(0, {DType::e4m3fn}), 448e12F);
  EXPECT_EQ(scale_for(INFINITY, {DType::e4m3fn, false, true}), 0);
  EXPECT_TRUE(std::isnan(scale_for(NAN, {})));
}

TEST(Float8, APowerOfTwoScaleRoundsUpJustBelowOne) {
  EXPECT_EQ(scale_for(std::nextafter(0.4375F, 1.0F), {DType::e4m3fn, false, true}), 1024);
  EXPECT_EQ(scale_for(std::nextafter(0.4375F, 1.0F), {DType::e4m3fn, false, true, true}), 512);
}

// Between 256 and 448, e4m3 steps by 32.
TEST(Float8, QuantisingRoundsToEvenAndSaturates) {
  EXPECT_THAT(floats_of(quantize(matrix({7, -4.25, 4.75}, 1), {DType::e4m3fn}).data),
              ElementsAre(448, -256, 320));
  EXPECT_THAT(floats_of(quantize(matrix({7, -INFINITY}, 1), {100.0F}, DType::e4m3fn).data),
              ElementsAre(448, -448));
  EXPECT_THAT(quantize(matrix({7, 1, 14, 1}, 2), {DType::e4m3fn, true}).scales, ElementsAre(64, 32));
}

TEST(Float8Linear, WithoutCastsItIsALinearLayer) {
  const LinearTensors result =
      run({}, {matrix({1, 2, 3, 4}, 2), matrix({5, 6}, 1), tensor_of({100}, {1}), matrix({1, 10}, 2)});
  EXPECT_THAT(floats_of(result.output), ElementsAre(117, 139));
  EXPECT_THAT(floats_of(result.input), ElementsAre(5, 6, 50, 60));
  EXPECT_THAT(floats_of(result.weight), ElementsAre(31, 42));
  EXPECT_THAT(floats_of(result.bias.value()), ElementsAre(11));
}

// 4.5 is exact in e4m3 and rounds to 4 in e5m2; 4.25 rounds to 4 in both.
TEST(Float8Linear, EachGemmCastsItsOwnOperands) {
  const std::pair<Quantizer, Quantizer> forward{{DType::e4m3fn}, {DType::e4m3fn}};
  const std::pair<Quantizer, Quantizer> backward{{DType::e5m2}, {DType::e4m3fn}};
  const LinearTensors given{matrix({7, 4.25}, 2), matrix({7}, 1), std::nullopt, matrix({4.5, 7}, 2)};
  const LinearTensors result = run({DType::f32, forward, backward, std::nullopt}, given);
  EXPECT_THAT(floats_of(result.output), ElementsAre(49, 28));
  EXPECT_THAT(floats_of(result.input), ElementsAre(28, 49));
  EXPECT_THAT(floats_of(result.weight), ElementsAre(4.5 * 7 + 7 * 4.25));
}

TEST(Float8Linear, UnderAutocastGradientsAreRoundedAndThenWidened) {
  const LinearTensors result =
      run({DType::bf16}, {matrix({1}, 1), matrix({257}, 1), std::nullopt, cast(matrix({3}, 1), DType::bf16)});
  EXPECT_EQ(result.output, cast(matrix({256}, 1), DType::bf16));
  EXPECT_EQ(result.input, matrix({768}, 1));
}

}  // namespace
}  // namespace rankdiff
