// Random streams that can be entered at any position (rules I6 and I8).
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

// I8: a buffer of any size is cut into runs, each copied from a random place in a small table. Buffers with
// one seed take the same places, so a collective on them gives the same runs of the collective on their
// tables.
inline constexpr std::uint32_t kTableBytes = 4096;
inline constexpr std::uint32_t kRunBytes = 512;
inline constexpr std::uint32_t kTableStep = 16;  // a run starts at a multiple of this, and so at an element

constexpr std::uint32_t table_position(std::uint32_t seed, std::uint64_t byte) {
  const std::uint32_t start = kTableStep * random_word(seed, static_cast<std::uint32_t>(byte / kRunBytes));
  return (start + static_cast<std::uint32_t>(byte)) % kTableBytes;
}

}  // namespace rankdiff
