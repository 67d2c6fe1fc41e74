// A stream of random words that can be entered at any position (rule I6).
#pragma once

#include <cstdint>

namespace rankdiff {

inline constexpr std::uint32_t kPatternStep = 0x9e3779b9;
inline constexpr std::uint32_t kPatternMixer = 0x85ebca6b;

// Each step can be undone, so the 2^32 words of one seed are all different.
constexpr std::uint32_t random_word(std::uint32_t seed, std::uint32_t position) {
  std::uint32_t word = position * kPatternStep + seed;
  word = (word ^ word >> 16) * kPatternMixer;
  return word ^ word >> 13;
}

}  // namespace rankdiff
