#include "reference/float8/tensor_cores.h"

#include <gtest/gtest.h>

#include <cmath>

namespace rankdiff {
namespace {

float sure_dot(const std::vector<float>& left, float scale = 1, Unscaling how = Unscaling::together_last) {
  const auto row = [](const std::vector<float>& values) {
    return cast(tensor_of(values, {1, std::ssize(values)}), DType::e5m2);
  };
  return floats_of(
      sure_scaled_gemm({row(left), {scale}}, {row(std::vector<float>(left.size(), 1)), {1}}, how))[0];
}

TEST(TensorCores, ASumWithinTwelveBitsIsSure) {
  EXPECT_EQ(sure_dot({2048, 1}), 2049);
  EXPECT_EQ(sure_dot({0, 57344}, 4), 14336);
  EXPECT_TRUE(std::isnan(sure_dot({4096, 1})));
  EXPECT_TRUE(std::isnan(sure_dot({2048, -2048, 1}))) << "magnitudes count, not the total";
}

TEST(TensorCores, OnlyAPowerOfTwoScalesSurely) {
  EXPECT_TRUE(std::isnan(sure_dot({6}, 3)));
  EXPECT_EQ(sure_dot({6}, 3, Unscaling::divide_first), 2) << "an emulated gemm runs in f32";
}

}  // namespace
}  // namespace rankdiff
