#include "cases/suites/operator/cover.h"

#include <algorithm>

namespace rankdiff {
namespace {

// Of 100 faults, how many need a placement alone, one more circumstance, and two more.
constexpr std::int64_t kAlone = 30;
constexpr std::int64_t kInTwos = 45;
constexpr std::int64_t kInThrees = 25;

constexpr std::size_t kMostCircumstances = 64;

}  // namespace

Cover::Cases Cover::cases_with(const Circumstance& circumstance) {
  const auto [found, is_new] = met_.try_emplace(circumstance.key);
  if (is_new) all_weight_ += circumstance.weight;
  if (is_new && circumstance.is_of_placement) placement_weight_ += circumstance.weight;
  return found->second;
}

std::int64_t Cover::gain_of(const Circumstances& circumstances) {
  // Placements first, so that each set is counted once, from its first placement.
  std::array<Cases, kMostCircumstances> cases{};
  std::array<std::int64_t, kMostCircumstances> weights{};
  std::size_t count = 0;
  std::size_t placements = 0;
  std::uint64_t fragile = 0;
  for (const bool is_of_placement : {true, false}) {
    for (const Circumstance& one : circumstances) {
      if (one.is_of_placement != is_of_placement) continue;
      if (one.is_fragile) fragile |= std::uint64_t{1} << count;
      cases.at(count) = cases_with(one);
      weights[count++] = one.weight;
    }
    if (is_of_placement) placements = count;
  }

  std::array<std::int64_t, 3> fresh{};
  const auto bit = [](std::size_t i) { return std::uint64_t{1} << i; };
  for (std::size_t i = 0; i < placements; ++i) {
    const Cases with_one = fragile == 0 ? cases[i] & sturdy_ : cases[i];
    if (with_one.none() && (fragile & ~bit(i)) == 0) fresh[0] += weights[i];
    for (std::size_t j = i + 1; j < count; ++j) {
      const Cases with_two = with_one & cases[j];
      const std::uint64_t lacking = fragile & ~bit(i) & ~bit(j);
      if (with_two.none() && lacking == 0) fresh[1] += weights[i] * weights[j];
      std::int64_t thirds = 0;
      for (std::size_t k = j + 1; k < count; ++k)
        thirds += (with_two & cases[k]).none() && (lacking & ~bit(k)) == 0 ? weights[k] : 0;
      fresh[2] += weights[i] * weights[j] * thirds;
    }
  }
  // Circumstances exclude each other, so about half of the twos and a quarter of the threes can occur.
  const std::int64_t all = all_weight_;
  const std::int64_t sum =
      kAlone * fresh[0] * all * all + 2 * kInTwos * fresh[1] * all + 8 * kInThrees * fresh[2];
  return sum * 10'000 / std::max<std::int64_t>(placement_weight_ * all * all, 1);
}

void Cover::add(const Circumstances& circumstances) {
  if (is_full()) return;
  const Cases own = Cases().set(count_++);
  for (const Circumstance& one : circumstances) met_[one.key] = cases_with(one) | own;
  if (std::ranges::none_of(circumstances, &Circumstance::is_fragile)) sturdy_ |= own;
}

}  // namespace rankdiff
