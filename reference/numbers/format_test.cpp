#include "reference/numbers/format.h"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <bit>
#include <cmath>
#include <limits>

namespace rankdiff {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr std::array kNarrow = {DType::f16,  DType::bf16,     DType::e4m3fn,
                                DType::e5m2, DType::e4m3fnuz, DType::e5m2fnuz};

TEST(Format, HasThePublishedExtremes) {
  struct Row {
    DType dtype;
    double largest;
    int least_exponent;
  };
  for (const Row& row : {Row{DType::f16, 65504, -24},
                         {DType::bf16, 0x1.fep127, -133},
                         {DType::e4m3fn, 448, -9},
                         {DType::e5m2, 57344, -16},
                         {DType::e4m3fnuz, 240, -10},
                         {DType::e5m2fnuz, 57344, -17}}) {
    EXPECT_EQ(decode(row.dtype, largest(row.dtype)), row.largest);
    EXPECT_EQ(decode(row.dtype, 1), std::ldexp(1.0, row.least_exponent));
  }
}

TEST(Format, EveryNarrowPatternSurvivesARoundTrip) {
  for (const DType dtype : kNarrow) {
    for (Bits bits = 0; bits <= all_ones(dtype); ++bits)
      ASSERT_EQ(encode(dtype, decode(dtype, bits)), canonical(dtype, bits));
  }
}

TEST(Format, EveryTieGoesToTheEvenNeighbour) {
  for (const DType dtype : kNarrow) {
    for (Bits low = 0; low < largest(dtype); ++low) {
      const double middle = (decode(dtype, low) + decode(dtype, low + 1)) / 2;
      ASSERT_EQ(encode(dtype, middle), low + low % 2);
      ASSERT_EQ(encode(dtype, std::nextafter(middle, 0.0)), low);
      ASSERT_EQ(encode(dtype, std::nextafter(middle, kInfinity)), low + 1);
    }
  }
}

TEST(Format, OverflowGivesInfinityOrNaN) {
  EXPECT_EQ(encode(DType::f16, 65520), 0x7c00U);
  EXPECT_EQ(encode(DType::e5m2, -61440), 0xfcU);
  EXPECT_EQ(encode(DType::e4m3fn, 464), 0x7eU);
  EXPECT_EQ(encode(DType::e4m3fn, 465), 0x7fU);
  EXPECT_EQ(encode(DType::e4m3fnuz, 248), 0x80U);
  EXPECT_EQ(encode(DType::e5m2fnuz, kInfinity), 0x80U);
}

TEST(Format, OnlyTheUnsignedZeroFormatsLoseTheSignOfZero) {
  EXPECT_EQ(encode(DType::e4m3fn, -0.0), 0x80U);
  EXPECT_EQ(encode(DType::e4m3fnuz, -0.0), 0U);
  EXPECT_EQ(canonical(DType::f32, 0x80000000), 0x80000000U);
  EXPECT_EQ(canonical(DType::f32, 0x80000000, false), 0U);
  EXPECT_EQ(canonical(DType::e4m3fnuz, 0x80, false), 0x80U);
}

TEST(Format, DoubleRoundsTwiceOnItsWayToBfloat) {
  const double just_above_a_tie = 1 + 0x1p-8 + 0x1p-40;
  EXPECT_EQ(encode(DType::bf16, just_above_a_tie), 0x3f81U);
  EXPECT_EQ(cast(std::bit_cast<Bits>(just_above_a_tie), DType::f64, DType::bf16), 0x3f80U);
}

TEST(Format, IntegersWrapAndKeepTheirSign) {
  EXPECT_EQ(integer_value(DType::i8, from_integer(DType::i8, 200)), -56);
  EXPECT_EQ(integer_value(DType::u8, from_integer(DType::u8, -1)), 255);
  EXPECT_EQ(from_integer(DType::boolean, 2), 1U);
}

RC_GTEST_PROP(Format, AgreesWithTheHardwareOnFloatAndDouble, (std::uint64_t seed)) {
  const Bits bits = seed * 0x9e3779b97f4a7c15;
  const auto value = std::bit_cast<double>(bits);
  RC_ASSERT(encode(DType::f64, decode(DType::f64, bits)) == canonical(DType::f64, bits));
  int exponent = 0;
  const double moderate = std::ldexp(std::frexp(value, &exponent), exponent % 160);
  RC_PRE(std::fabs(moderate) < 0x1p127);
  RC_ASSERT(encode(DType::f32, moderate) == std::bit_cast<std::uint32_t>(static_cast<float>(moderate)));
}

}  // namespace
}  // namespace rankdiff
