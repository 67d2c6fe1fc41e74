// Keeps count of the conditions that cases have met: alone, in twos and in threes.
#pragma once

#include <array>
#include <bitset>
#include <cstdint>
#include <unordered_map>
#include <vector>

namespace rankdiff {

// Something that holds of a call, and that a fault may need.
struct Circumstance {
  std::uint32_t key = 0;
  int weight = 1;  // how likely a fault is to need it, where 10 is very likely
  // It says where a tensor lies. Every fault of DTensor needs one such.
  bool is_of_placement = false;
  // The call may well be refused for it, or fail as is known. So the case counts only for what includes it.
  bool is_fragile = false;
};
using Circumstances = std::vector<Circumstance>;

class Cover {
 public:
  static constexpr int kMostCases = 256;

  // The weight of all that a case would be the first to meet, as millionths of all that has been on offer.
  std::int64_t gain_of(const Circumstances& circumstances);
  void add(const Circumstances& circumstances);

  // The weight of all circumstances that have been on offer.
  [[nodiscard]] std::int64_t breadth() const { return all_weight_; }
  [[nodiscard]] bool is_full() const { return count_ == kMostCases; }

 private:
  using Cases = std::bitset<kMostCases>;

  Cases cases_with(const Circumstance& circumstance);

  std::unordered_map<std::uint32_t, Cases> met_;
  Cases sturdy_;
  int count_ = 0;
  std::int64_t all_weight_ = 0;
  std::int64_t placement_weight_ = 0;
};

}  // namespace rankdiff
