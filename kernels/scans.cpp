// The kernels that go through memory once: generation, amax and comparison.
#include <algorithm>
#include <bit>

#include "kernels/kernels.h"
#include "reference/numbers/patterns.h"

// Highway compiles this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/scans.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h must come first.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace rankdiff::kernels::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

void generate_all(std::uint32_t seed, std::uint32_t first, std::span<std::uint32_t> words) {
  const hn::ScalableTag<std::uint32_t> d;
  const std::size_t lanes = hn::Lanes(d);
  const auto stride = hn::Set(d, static_cast<std::uint32_t>(lanes) * kPatternStep);
  auto counter = hn::Add(hn::Mul(hn::Add(hn::Iota(d, 0), hn::Set(d, first)), hn::Set(d, kPatternStep)),
                         hn::Set(d, seed));
  std::size_t at = 0;
  for (; at + lanes <= words.size(); at += lanes, counter = hn::Add(counter, stride)) {
    const auto word = hn::Mul(hn::Xor(counter, hn::ShiftRight<16>(counter)), hn::Set(d, kPatternMixer));
    hn::StoreU(hn::Xor(word, hn::ShiftRight<13>(word)), d, words.data() + at);
  }
  for (; at < words.size(); ++at) words[at] = random_word(seed, first + static_cast<std::uint32_t>(at));
}

// Magnitudes order as their bits do, with NaN above all.
float amax_of_all(std::span<const float> values) {
  const hn::ScalableTag<float> floats;
  const hn::RebindToSigned<decltype(floats)> d;
  const std::size_t lanes = hn::Lanes(d);
  const auto magnitudes = [&](std::size_t at) HWY_ATTR {
    return hn::BitCast(d, hn::Abs(hn::LoadU(floats, values.data() + at)));
  };
  auto largest = hn::Zero(d);
  std::size_t at = 0;
  for (; at + 2 * lanes <= values.size(); at += 2 * lanes)
    largest = hn::Max(largest, hn::Max(magnitudes(at), magnitudes(at + lanes)));
  std::int32_t bits = hn::GetLane(hn::MaxOfLanes(d, largest));
  for (; at < values.size(); ++at)
    bits = std::max(bits, std::bit_cast<std::int32_t>(values[at]) & 0x7fffffff);
  return std::bit_cast<float>(bits);
}

std::size_t compare_all(const std::uint8_t* a, const std::uint8_t* b, std::size_t size) {
  const hn::ScalableTag<std::uint8_t> d;
  const std::size_t lanes = hn::Lanes(d);
  const auto differences = [&](std::size_t at)
                               HWY_ATTR { return hn::Xor(hn::LoadU(d, a + at), hn::LoadU(d, b + at)); };
  // Loads that straddle cache lines are slow, so the loop starts where `a` is aligned.
  std::size_t at = std::min(size, (lanes - reinterpret_cast<std::uintptr_t>(a) % lanes) % lanes);
  if (!std::equal(a, a + at, b)) at = 0;
  for (; at + 4 * lanes <= size; at += 4 * lanes) {
    const auto any = hn::Or(hn::Or(differences(at), differences(at + lanes)),
                            hn::Or(differences(at + 2 * lanes), differences(at + 3 * lanes)));
    if (!hn::AllTrue(d, hn::Eq(any, hn::Zero(d)))) break;
  }
  return std::mismatch(a + at, a + size, b + at).first - a;
}

}  // namespace rankdiff::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rankdiff::kernels {

HWY_EXPORT(generate_all);
HWY_EXPORT(amax_of_all);
HWY_EXPORT(compare_all);

void generate(std::uint32_t seed, std::uint32_t first, std::span<std::uint32_t> words) {
  HWY_DYNAMIC_DISPATCH(generate_all)(seed, first, words);
}

float amax(std::span<const float> values) { return HWY_DYNAMIC_DISPATCH(amax_of_all)(values); }

std::size_t first_difference(const void* a, const void* b, std::size_t size) {
  return HWY_DYNAMIC_DISPATCH(compare_all)(static_cast<const std::uint8_t*>(a),
                                           static_cast<const std::uint8_t*>(b), size);
}

}  // namespace rankdiff::kernels
#endif
