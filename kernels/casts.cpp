#include <cmath>

#include "kernels/kernels.h"

// Highway compiles this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/casts.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h must come first.
#include <hwy/cache_control.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace rankdiff::kernels::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

// What a format needs, in terms of the bits of an f32.
struct Narrowing {
  int dropped;                // fraction bits
  std::int32_t rounding;      // moves the exponent to the new bias, and adds just under half a step
  std::int32_t least_normal;  // of the format
  float shifter;              // adding it leaves a subnormal of the format in the lowest bits, rounded
  std::int32_t overflow;      // the magnitude that too large a value gets
  std::int32_t nan;
  std::int32_t sign;
  int sign_shift;
};

inline Narrowing narrowing_to(DType to, bool saturate) {
  const Format& format = format_of(to);
  const int dropped = 23 - format.fraction_bits;
  return {dropped,
          (format.bias - 127) * (1 << 23) + (1 << (dropped - 1)) - 1,
          format.bias == 127 ? 0 : (128 - format.bias) << 23,
          std::ldexp(1.0F, 1 - format.bias + dropped),
          static_cast<std::int32_t>(largest(to) + (saturate ? 0 : 1)),
          static_cast<std::int32_t>(encode(to, NAN)),
          static_cast<std::int32_t>(sign_bit(to)),
          32 - 8 * format.bytes};
}

template <Specials kSpecials, typename D>
HWY_INLINE hn::Vec<D> narrowed(D d, hn::Vec<D> bits, const Narrowing& how) {
  const hn::Rebind<float, D> floats;
  const auto magnitude = hn::And(bits, hn::Set(d, 0x7fffffff));
  const auto odd = hn::And(hn::ShiftRightSame(magnitude, how.dropped), hn::Set(d, 1));
  const auto normal =
      hn::ShiftRightSame(hn::Add(hn::Add(magnitude, odd), hn::Set(d, how.rounding)), how.dropped);
  const auto shifter = hn::Set(floats, how.shifter);
  const auto subnormal =
      hn::Sub(hn::BitCast(d, hn::Add(hn::BitCast(floats, magnitude), shifter)), hn::BitCast(d, shifter));
  const auto code =
      hn::Min(hn::IfThenElse(hn::Lt(magnitude, hn::Set(d, how.least_normal)), subnormal, normal),
              hn::Set(d, how.overflow));

  auto result = hn::Or(code, hn::And(hn::ShiftRightSame(bits, how.sign_shift), hn::Set(d, how.sign)));
  if constexpr (kSpecials == Specials::unsigned_zero)
    result = hn::IfThenZeroElse(hn::Eq(code, hn::Zero(d)), result);
  if constexpr (kSpecials == Specials::finite)
    result = hn::IfThenElse(hn::Eq(code, hn::Set(d, how.nan)), code, result);
  return hn::IfThenElse(hn::Gt(magnitude, hn::Set(d, 0x7f800000)), hn::Set(d, how.nan), result);
}

template <Specials kSpecials, typename Out, typename D>
HWY_INLINE std::size_t narrow_from(D d, std::size_t at, std::span<const std::uint32_t> values,
                                   const Narrowing how, Out* HWY_RESTRICT out) {
  const hn::Rebind<std::uint32_t, D> words;
  const hn::Rebind<Out, D> packed;
  for (; at + hn::Lanes(d) <= values.size(); at += hn::Lanes(d)) {
    const auto bits = hn::BitCast(d, hn::LoadU(words, values.data() + at));
    hn::StoreU(hn::DemoteTo(packed, narrowed<kSpecials>(d, bits, how)), packed, out + at);
  }
  return at;
}

#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
// 32 elements to fp8 at once, with the two-input packs that Highway has no portable form of. Adding a power
// of two that is `dropped` binades above the value rounds it, normal or not, and leaves the significand in
// the low half of the sum and the exponent in the high half; one multiply-add of the halves joins them. A NaN
// takes the general way.
template <Specials kSpecials>
std::size_t narrow_in_blocks(std::span<const std::uint32_t> values, const Narrowing how,
                             std::uint8_t* HWY_RESTRICT out) {
  const hn::Full256<std::int32_t> d;
  const hn::Full256<float> floats;
  const hn::Full256<std::int16_t> halves;
  const hn::Full256<std::int8_t> bytes;
  const int spare = how.dropped - 16;  // the bits between the two halves' fields
  const auto infinity = hn::Set(d, 0x7f800000);
  const auto limit = hn::Set(d, (how.overflow << how.dropped) + how.least_normal - (1 << 23));
  const auto lift = hn::Set(floats, std::ldexp(1.0F, how.dropped));
  const auto base = hn::Set(halves, static_cast<std::int16_t>((how.least_normal >> 16) + (how.dropped << 7)));
  const auto lower = hn::Set(halves, static_cast<std::int16_t>(1 << (16 - spare)));
  const auto joined = [&](auto magnitude) HWY_ATTR {
    const auto value = hn::Min(magnitude, limit);
    const auto binade = hn::Max(hn::And(value, infinity), hn::Set(d, how.least_normal));
    const auto sum = hn::MulAdd(hn::BitCast(floats, binade), lift, hn::BitCast(floats, value));
    return _mm256_madd_epi16(hn::BitCast(d, sum).raw, hn::Set(d, 1 << 16 | 1 << spare).raw);
  };
  const auto codes = [&](auto first, auto second) HWY_ATTR {
    return hn::MulHigh(
               hn::Sub(hn::Vec256<std::int16_t>{_mm256_packs_epi32(joined(first), joined(second))}, base),
               lower)
        .raw;
  };
  std::size_t at = 0;
  for (; at + 32 <= values.size(); at += 32) {
    const auto load = [&](std::size_t offset) HWY_ATTR {
      return hn::BitCast(d, hn::LoadU(hn::Full256<std::uint32_t>(), &values[at + offset]));
    };
    // The processor's own prefetch falls behind, since the work on a block fills its window.
    for (const std::size_t ahead : {512, 528})
      hwy::Prefetch(&values[std::min(at + ahead, values.size() - 1)]);
    const auto a = load(0), b = load(8), c = load(16), e = load(24);
    const auto mask = hn::Set(d, 0x7fffffff);
    const auto ma = hn::And(a, mask), mb = hn::And(b, mask), mc = hn::And(c, mask), me = hn::And(e, mask);
    if (HWY_UNLIKELY(!hn::AllFalse(d, hn::Gt(hn::Max(hn::Max(ma, mb), hn::Max(mc, me)), infinity)))) {
      narrow_from<kSpecials>(d, at, values.first(at + 32), how, out);
      continue;
    }
    const hn::Vec256<std::int8_t> code{_mm256_packus_epi16(codes(ma, mb), codes(mc, me))};
    const hn::Vec256<std::int8_t> signs{
        _mm256_packs_epi16(_mm256_packs_epi32(a.raw, b.raw), _mm256_packs_epi32(c.raw, e.raw))};
    auto sign = hn::And(signs, hn::Set(bytes, -128));
    if constexpr (kSpecials != Specials::ieee)  // these codes have no sign
      sign = hn::IfThenZeroElse(hn::Eq(code, hn::Set(bytes, kSpecials == Specials::finite ? 0x7f : 0)), sign);
    const auto ordered =
        _mm256_permutevar8x32_epi32(hn::Or(code, sign).raw, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
    hn::StoreU(hn::Vec256<std::uint8_t>{ordered}, hn::Full256<std::uint8_t>(), out + at);
  }
  return at;
}
#endif

template <Specials kSpecials, typename Out>
void narrow_as(std::span<const std::uint32_t> values, const Narrowing& how, void* out) {
  std::size_t done = 0;
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
  if constexpr (sizeof(Out) == 1) done = narrow_in_blocks<kSpecials>(values, how, static_cast<Out*>(out));
#endif
  done = narrow_from<kSpecials>(hn::ScalableTag<std::int32_t>(), done, values, how, static_cast<Out*>(out));
  narrow_from<kSpecials>(hn::CappedTag<std::int32_t, 1>(), done, values, how, static_cast<Out*>(out));
}

void narrow_all(std::span<const std::uint32_t> values, DType to, bool saturate, void* out) {
  const Narrowing how = narrowing_to(to, saturate);
  if (format_of(to).bytes == 2) return narrow_as<Specials::ieee, std::uint16_t>(values, how, out);
  switch (format_of(to).specials) {
    case Specials::ieee: return narrow_as<Specials::ieee, std::uint8_t>(values, how, out);
    case Specials::finite: return narrow_as<Specials::finite, std::uint8_t>(values, how, out);
    case Specials::unsigned_zero: return narrow_as<Specials::unsigned_zero, std::uint8_t>(values, how, out);
  }
}

}  // namespace rankdiff::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rankdiff::kernels {

HWY_EXPORT(narrow_all);

void narrow(std::span<const std::uint32_t> values, DType to, bool saturate, void* out) {
  HWY_DYNAMIC_DISPATCH(narrow_all)(values, to, saturate, out);
}

}  // namespace rankdiff::kernels
#endif
