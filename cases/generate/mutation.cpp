#include "cases/generate/mutation.h"

#include <numeric>

#include "cases/generate/search.h"
#include "cases/model/error.h"

namespace rankdiff {
namespace {

constexpr int kDrawsForAMutant = 6;

// The factor "from.1" is the second item of the key `from`.
std::string value_in(const Case& c, const CaseId& id, const Factor& factor) {
  const Strings name = split(factor.name, '.');
  if (!c.has(name[0]) || (id.find(name[0]) == nullptr && contains(factor.values, kOmitted)))
    return std::string(kOmitted);
  if (name.size() == 1) return c[name[0]];
  const Strings items = split(c[name[0]], ',');
  const auto index = static_cast<std::size_t>(parse_integer(name[1]).value_or(0));
  return index < items.size() ? items[index] : std::string(kOmitted);
}

std::ptrdiff_t items_shared(const CaseId& one, const Case& other) {
  std::ptrdiff_t shared = 0;
  for (const auto& [key, value] : one.settings) {
    const Strings theirs = split(other[key], ',');
    for (const std::string& item : split(value, ',')) shared += contains(theirs, item) ? 1 : 0;
  }
  return shared;
}

}  // namespace

Mutator::Mutator(const Suite& suite, int world) : suite_(&suite), world_(world) {
  const Space space = suite.space({world});
  space_ = without(space, space.fragile);
}

std::optional<Case> Mutator::draw(const Case* parent, Random& random) const {
  const std::optional<CaseId> id = suite_->draw ? from_suite(parent, random) : from_space(parent, random);
  if (!id || suite_->roles().world_of(*id).value_or(world_) != world_) return std::nullopt;
  try {
    Case c(*suite_, id->settings);
    return c.world() == world_ ? std::optional(std::move(c)) : std::nullopt;
  } catch (const UsageError&) {
    return std::nullopt;  // the world size is beyond the suite's limits
  }
}

std::optional<CaseId> Mutator::from_space(const Case* parent, Random& random) const {
  if (space_.factors.empty()) return std::nullopt;
  const CaseId id = parent != nullptr ? parse_case_id(parent->id()) : CaseId{};
  const std::int64_t changes = 1 + random.below(4);
  const Preference like_parent = [&](const Picks&, std::size_t index) {
    const Factor& factor = space_.factors[index];
    std::vector<std::size_t> order(factor.values.size());
    std::iota(order.begin(), order.end(), std::size_t{0});
    if (random.below(std::ssize(space_.factors)) < changes) {
      std::swap(order[0], order[random.below(std::ssize(order))]);
    } else {
      const std::string own = value_in(*parent, id, factor);
      std::stable_partition(order.begin(), order.end(),
                            [&](std::size_t value) { return factor.values[value] == own; });
    }
    return order;
  };
  const std::optional<Picks> picks = parent != nullptr ? search(space_, like_parent) : sample(space_, random);
  return picks ? std::optional(CaseId{suite_->name, picks->settings()}) : std::nullopt;
}

std::optional<CaseId> Mutator::from_suite(const Case* parent, Random& random) const {
  std::optional<CaseId> nearest = suite_->draw(world_, parent, random);
  for (int i = 1; nearest && parent != nullptr && i < kDrawsForAMutant; ++i) {
    const std::optional<CaseId> other = suite_->draw(world_, parent, random);
    if (other && items_shared(*other, *parent) > items_shared(*nearest, *parent)) nearest = other;
  }
  return nearest;
}

}  // namespace rankdiff
