// The cases that a search has run, in memory of a fixed size.
#pragma once

#include <string_view>
#include <vector>

#include "cases/core/random.h"
#include "cases/model/text.h"

namespace rankdiff {

// A Bloom filter. With five million cases in it, it takes one new case in 2,500 for an old one.
class SeenCases {
 public:
  // Whether it is new.
  bool add(std::string_view key) {
    Random places(stable_hash(key));
    bool is_new = false;
    for (int i = 0; i < kBitsACase; ++i) {
      const std::size_t place = places.bits() % bits_.size();
      is_new = is_new || !bits_[place];
      bits_[place] = true;
    }
    return is_new;
  }

 private:
  static constexpr int kBitsACase = 4;
  std::vector<bool> bits_ = std::vector<bool>(std::size_t{1} << 27);
};

}  // namespace rankdiff
