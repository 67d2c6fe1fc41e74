#include "harness/judge/intervals.h"

#include <algorithm>
#include <cmath>

namespace rankdiff {

Intervals::Intervals(const std::vector<double>& points, double error) {
  Parts parts;
  for (const double point : points)
    parts.emplace_back(point - error * std::abs(point), point + error * std::abs(point));
  *this = Intervals(std::move(parts));
}

Intervals::Intervals(Parts parts) {
  std::erase_if(parts,
                [](const auto& part) { return !std::isfinite(part.first) || !std::isfinite(part.second); });
  std::ranges::sort(parts);
  for (const auto& [low, high] : parts) {
    if (parts_.empty() || low > parts_.back().second) parts_.emplace_back(low, high);
    parts_.back().second = std::max(parts_.back().second, high);
  }
}

// The narrowest gaps are closed, so that the number of pairs in `combined` stays small.
Intervals::Parts Intervals::coarsened() const {
  constexpr std::ptrdiff_t kMostParts = 160;
  if (std::ssize(parts_) <= kMostParts) return parts_;
  std::vector<double> gaps;
  for (std::size_t i = 1; i < parts_.size(); ++i) gaps.push_back(parts_[i].first - parts_[i - 1].second);
  std::ranges::nth_element(gaps, gaps.end() - kMostParts);
  Parts parts;
  for (const auto& part : parts_) {
    if (parts.empty() || part.first - parts.back().second > *(gaps.end() - kMostParts)) parts.push_back(part);
    parts.back().second = part.second;
  }
  return parts;
}

Intervals Intervals::combined(const Intervals& other, bool multiply, double error) const {
  const Parts others = other.coarsened();
  Parts parts;
  for (const auto& [a, b] : coarsened()) {
    for (const auto& [c, d] : others) {
      const auto [low, high] = multiply ? std::minmax({a * c, a * d, b * c, b * d}) : std::pair(a + c, b + d);
      parts.emplace_back(low - error * std::abs(low), high + error * std::abs(high));
    }
  }
  return Intervals(std::move(parts));
}

bool Intervals::reaches(double value, double distance) const {
  const auto part = std::ranges::lower_bound(parts_, value - distance, {}, &Parts::value_type::second);
  return part != parts_.end() && part->first <= value + distance;
}

double Intervals::largest_magnitude() const {
  return parts_.empty() ? 0 : std::max(-parts_.front().first, parts_.back().second);
}

}  // namespace rankdiff
