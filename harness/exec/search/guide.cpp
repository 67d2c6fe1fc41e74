#include "harness/exec/search/guide.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace rankdiff {
namespace {

constexpr double kWorthOfAChangedPlace = 5;
constexpr double kWorthLeftByAKnownDefect = 0.25;
constexpr double kWorthLeftAfterAStretch = 0.7;
constexpr double kSecondsOfAUse = 0.05;
constexpr int kMutantsForANewCase = 3;

// One rank leaves most distributed code out, and more than two make each case slower.
double share_of_world(int world) { return world == 1 ? 0.1 : world == 2 ? 1 : 1.0 / world; }

// Nothing if all weights are zero.
std::optional<std::size_t> drawn_by_weight(std::vector<double> weights, Random& random) {
  std::partial_sum(weights.begin(), weights.end(), weights.begin());
  if (weights.empty() || weights.back() == 0) return std::nullopt;
  const double point = weights.back() * static_cast<double>(random.below(1 << 30)) / (1 << 30);
  return std::ranges::upper_bound(weights, point) - weights.begin();
}

}  // namespace

void Guide::learn(std::size_t area, const Result& result) {
  if (result.entered.empty()) return;
  double places = 0;
  for (const std::string& place : result.entered)
    places += changed_.contains(place) ? kWorthOfAChangedPlace : 1;
  // The first case of a suite enters thousands of lines, and is no better a parent for that.
  const double worth = std::log2(1 + places) * (result.known.empty() ? 1 : kWorthLeftByAKnownDefect);
  parents_in(area).push_back({result.case_id, worth});
  if (!result.searched) return;
  areas_[area].recent_worth += worth;
  areas_[area].dry_stretches = 0;
}

// A suite with many parents has much code behind it, and so keeps a share when it has found nothing of late.
std::optional<std::size_t> Guide::next_area(Random& random) {
  std::vector<double> weights;
  for (const Area& area : areas_) {
    const double steady = static_cast<double>(1 + parents_[area.suite].size()) * share_of_world(area.world);
    const double of_late = std::sqrt((1 + area.recent_worth) / (1 + area.dry_stretches));
    weights.push_back(area.is_given_up ? 0 : steady * of_late);
  }
  const std::optional<std::size_t> next = drawn_by_weight(std::move(weights), random);
  if (!next) return next;
  areas_[*next].recent_worth *= kWorthLeftAfterAStretch;
  ++areas_[*next].dry_stretches;
  return next;
}

std::string Guide::next_parent(std::size_t area, Random& random) {
  std::vector<Parent>& parents = parents_in(area);
  std::vector<double> weights;
  for (const Parent& parent : parents) weights.push_back(parent.worth / (1 + parent.uses));
  const std::optional<std::size_t> next = drawn_by_weight(std::move(weights), random);
  if (!next || random.one_in(kMutantsForANewCase + 1)) return "";
  ++parents[*next].uses;
  return parents[*next].id;
}

void Guide::charge(std::size_t area, const std::string& parent, double seconds) {
  std::vector<Parent>& parents = parents_in(area);
  const auto found = std::ranges::find(parents, parent, &Parent::id);
  if (found != parents.end()) found->uses += seconds / kSecondsOfAUse;
}

}  // namespace rankdiff
