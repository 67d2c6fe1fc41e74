// The random choices behind one case, kept so that a few of them can be made again.
#pragma once

#include <array>
#include <initializer_list>
#include <vector>

#include "cases/core/random.h"

namespace rankdiff {

class Dice {
 public:
  static constexpr std::size_t kCount = 64;

  explicit Dice(Random& random) {
    for (std::uint32_t& face : faces_) face = static_cast<std::uint32_t>(random.bits());
  }

  // What that die says, from 0 to count - 1.
  int below(std::size_t die, std::int64_t count) {
    if (count <= 1) return 0;
    read_[reads_++ % kCount] = static_cast<std::uint8_t>(die);
    return static_cast<int>(faces_.at(die) % count);
  }

  bool one_in(std::size_t die, int count) { return below(die, count) == 0; }

  template <typename Value>
  Value pick(std::size_t die, std::initializer_list<Value> values) {
    return values.begin()[below(die, std::ssize(values))];
  }

  // With a few of those that were read thrown again.
  [[nodiscard]] Dice shaken(Random& random) const {
    Dice other = *this;
    other.reads_ = 0;
    const auto read = static_cast<std::int64_t>(std::min(reads_, kCount));
    for (std::int64_t left = 1 + random.below(4); left > 0; --left)
      other.faces_.at(read_.at(random.below(read))) = static_cast<std::uint32_t>(random.bits());
    return other;
  }

 private:
  std::array<std::uint32_t, kCount> faces_{};
  std::array<std::uint8_t, kCount> read_{};
  std::size_t reads_ = 0;
};

}  // namespace rankdiff
