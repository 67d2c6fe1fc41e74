#include "kernels/kernels.h"

#include <gmock/gmock.h>
#include <hwy/targets.h>

#include <cmath>

#include "kernels/instruction_sets.h"
#include "kernels/tensors.h"
#include "reference/numbers/patterns.h"

namespace rankdiff {
namespace {

// Each test runs on every instruction set that is compiled in and that this machine has.
class Kernels : public testing::TestWithParam<std::int64_t> {
 protected:
  void SetUp() override { hwy::SetSupportedTargetsForTest(GetParam()); }
  void TearDown() override { hwy::SetSupportedTargetsForTest(0); }
};

INSTANTIATE_TEST_SUITE_P(On, Kernels, testing::ValuesIn(hwy::SupportedAndGeneratedTargets()),
                         [](const auto& target) { return std::string(hwy::TargetName(target.param)); });

TEST(InstructionSets, AreThoseThatHighwayDetects) {
  constexpr std::int64_t kDetected = HWY_SSSE3 | HWY_SSE4 | HWY_AVX2 | HWY_AVX3;
  EXPECT_EQ(kernels::instruction_sets() & kDetected, hwy::SupportedTargets() & kDetected);
}

Tensor random_tensor(DType dtype, const Shape& shape, std::uint32_t seed) {
  Tensor tensor = filled(dtype, shape, 0);
  for (std::uint32_t i = 0; i < tensor.elements.size(); ++i)
    tensor.elements[i] = random_word(seed, i) & all_ones(dtype);
  return tensor;
}

TEST_P(Kernels, GenerateTheReferencesWordsFromAnyPosition) {
  for (const std::uint32_t first : {0U, 5U, 0xfffffff0U}) {
    std::vector<std::uint32_t> words(101);
    kernels::generate(7, first, std::span(words).first(100));
    for (std::uint32_t i = 0; i < 100; ++i) ASSERT_EQ(words[i], random_word(7, first + i));
    EXPECT_EQ(words[100], 0U);
  }
}

// Every tie of the narrower formats has its low 12 bits clear.
TEST_P(Kernels, CastAsTheReferenceRoundEveryTie) {
  Tensor values{DType::f32, {}, {1, 2, 3}};
  for (Bits top = 0; top < 1 << 12; ++top) {
    for (const Bits middle : {0x00, 0x01, 0x03, 0x08, 0x18, 0x7f, 0x80, 0xff}) {
      for (const Bits low : {0, 1, 0xfff}) values.elements.push_back(top << 20 | middle << 12 | low);
    }
  }
  values.shape = {std::ssize(values.elements)};
  for (const DType to :
       {DType::f16, DType::bf16, DType::e4m3fn, DType::e5m2, DType::e4m3fnuz, DType::e5m2fnuz}) {
    EXPECT_TRUE(kernels::cast(values, to) == cast(values, to)) << format_of(to).name;
    EXPECT_TRUE(kernels::saturating_cast(values, to) == saturating_cast(values, to)) << format_of(to).name;
  }
}

TEST_P(Kernels, FindTheLargestMagnitudeWhereverItLies) {
  EXPECT_EQ(kernels::amax({}), 0);
  for (std::size_t at = 0; at < 70; ++at) {
    std::vector<float> values(70, 1.5F);
    for (const float largest : {-3.0F, INFINITY}) {
      values[at] = largest;
      ASSERT_EQ(kernels::amax(values), amax(values));
    }
    values[69 - at] = -NAN;
    ASSERT_TRUE(std::isnan(kernels::amax(values)));
  }
}

TEST_P(Kernels, FindTheFirstDifferenceAtAnyAlignment) {
  const std::vector<char> a(700, 1);
  for (const std::size_t start : {0, 1, 37}) {
    const std::size_t size = a.size() - start;
    EXPECT_EQ(kernels::first_difference(&a[start], a.data(), size), size);
    for (std::size_t at = 0; at < size; ++at) {
      std::vector<char> b(size, 1);
      b[at] = b.back() = 2;
      ASSERT_EQ(kernels::first_difference(&a[start], b.data(), size), at);
    }
  }
}

TEST_P(Kernels, MultiplyAsTheReferenceEvenWhereSumsRound) {
  for (const Shape& size : {Shape{1, 1, 1}, {5, 7, 3}, {9, 20, 70}}) {
    Quantized a{random_tensor(DType::e5m2, {size[0], size[1]}, 1), {}};
    Quantized b{random_tensor(DType::e4m3fn, {size[2], size[1]}, 2), {}};
    for (Quantized* matrix : {&a, &b}) {
      while (std::ssize(matrix->scales) < matrix->data.shape[0])
        matrix->scales.push_back(0.37F * static_cast<float>(matrix->scales.size() + 1));
    }
    for (const Unscaling how : {Unscaling::divide_first, Unscaling::multiply_first, Unscaling::together_last,
                                Unscaling::in_turn_last})
      EXPECT_EQ(kernels::scaled_gemm(a, b, how), scaled_gemm(a, b, how));
    const Tensor wide = random_tensor(DType::f16, {size[0], size[1]}, 3);
    EXPECT_EQ(kernels::gemm(wide, b.data), gemm(wide, b.data));
  }
}

}  // namespace
}  // namespace rankdiff
