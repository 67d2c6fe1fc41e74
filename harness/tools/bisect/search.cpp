#include "harness/tools/bisect/search.h"

#include <deque>
#include <map>

namespace rankdiff {
namespace {

using Index = std::optional<std::size_t>;

class Search {
 public:
  Search(std::size_t count, const std::function<Health(std::size_t)>& test) : count_(count), test_(test) {}

  Boundaries finish() && {
    Index oldest;
    for (std::size_t i = 0; i < count_ && !oldest; ++i) oldest = usable(i);
    if (!oldest) return {};
    Index newest;
    for (std::size_t i = count_; !newest;) newest = usable(--i);

    Boundaries found{.tested_any = true, .newest_tested = *newest};
    const Index bad = is_bad(*oldest) ? oldest : is_bad(*newest) ? newest : hidden_bad(*oldest, *newest);
    if (!bad) return found;
    found.first_bad = oldest;
    if (!is_bad(*oldest)) std::tie(found.last_good, found.first_bad) = narrowed(*oldest, *bad);
    found.last_bad = newest;
    if (!is_bad(*newest)) std::tie(found.last_bad, found.fixed) = narrowed(*bad, *newest);
    return found;
  }

 private:
  Health health(std::size_t index) {
    if (!known_.contains(index)) known_[index] = test_(index);
    return known_[index];
  }
  bool is_bad(std::size_t index) { return health(index) == Health::bad; }
  Index usable(std::size_t index) { return health(index) == Health::untested ? Index() : index; }

  // The testable build nearest to the middle, strictly between the two.
  Index between(std::size_t low, std::size_t high) {
    const std::size_t middle = (low + high) / 2;
    for (std::size_t distance = 0; distance < high - low; ++distance) {
      if (middle > low + distance && usable(middle - distance)) return middle - distance;
      if (middle + distance + 1 < high && usable(middle + distance + 1)) return middle + distance + 1;
    }
    return std::nullopt;
  }

  // Both ends are good, but a break may have come and gone. The widest gaps are tried first.
  Index hidden_bad(std::size_t low, std::size_t high) {
    for (std::deque<std::pair<std::size_t, std::size_t>> gaps = {{low, high}}; !gaps.empty();
         gaps.pop_front()) {
      const auto [from, to] = gaps.front();
      const Index middle = between(from, to);
      if (!middle) continue;
      if (is_bad(*middle)) return middle;
      gaps.insert(gaps.end(), {{from, *middle}, {*middle, to}});
    }
    return std::nullopt;
  }

  // The two ends differ in health, and so do the neighbours that come back.
  std::pair<std::size_t, std::size_t> narrowed(std::size_t low, std::size_t high) {
    for (const auto& [index, state] : known_) {
      if (index > low && index < high && state != Health::untested)
        (state == known_[low] ? low : high) = index;
    }
    while (const Index middle = between(low, high)) (health(*middle) == health(low) ? low : high) = *middle;
    return {low, high};
  }

  std::size_t count_;
  const std::function<Health(std::size_t)>& test_;
  std::map<std::size_t, Health> known_;
};

}  // namespace

Boundaries find_boundaries(std::size_t count, const std::function<Health(std::size_t)>& test) {
  return Search(count, test).finish();
}

}  // namespace rankdiff
