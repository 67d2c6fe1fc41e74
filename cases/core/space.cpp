#include "cases/core/space.h"

#include <algorithm>
#include <bit>
#include <stdexcept>
#include <utility>

namespace rankdiff {

Picks::Picks(const Space& space) : values(space.factors.size()), space_(&space) {
  if (values.size() > 64) throw std::logic_error("a space has at most 64 factors");
}

std::string_view Picks::operator[](std::string_view factor) const {
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (space_->factors[i].name != factor) continue;
    looked_at |= std::uint64_t{1} << i;
    return space_->factors[i].values[values[i]];
  }
  return kOmitted;
}

std::vector<Setting> Picks::settings() const {
  std::vector<Setting> result;
  for (std::size_t i = 0; i < values.size(); ++i) {
    const Factor& factor = space_->factors[i];
    const std::string& value = factor.values[values[i]];
    if (value == kOmitted) continue;
    const std::string key = factor.name.substr(0, factor.name.find('.'));
    if (!result.empty() && result.back().first == key) {
      result.back().second += "," + value;
    } else {
      result.emplace_back(key, value);
    }
  }
  return result;
}

Factor factor_if(std::string name, Strings values, std::function<bool(const Picks&)> condition) {
  values.emplace(values.begin(), kOmitted);
  return {std::move(name), std::move(values),
          [condition = std::move(condition)](const Picks& picks, std::string_view value) {
            return value == kOmitted || condition(picks);
          }};
}

void narrow(std::vector<Factor>& factors, std::string_view name,
            std::function<bool(const Picks&, std::string_view value)> allows) {
  const auto factor = std::ranges::find(factors, name, &Factor::name);
  if (factor == factors.end()) throw std::logic_error("there is no such factor to narrow");
  factor->allows = [first = std::move(factor->allows), second = std::move(allows)](const Picks& picks,
                                                                                   std::string_view value) {
    return first(picks, value) && second(picks, value);
  };
}

// It is applied at the last factor that it mentions. Only a rule that refuses a point leaves a trace of what
// it looked at, or a search would try in vain to change the factors of all the others.
void rule_out(std::vector<Factor>& factors, const Condition& condition) {
  std::vector<std::pair<std::size_t, std::vector<bool>>> admitted;  // by factor, for each of its values
  std::uint64_t mentioned = 0;
  for (const Clause& clause : condition) {
    const std::size_t index = std::ranges::find(factors, clause.key, &Factor::name) - factors.begin();
    std::vector<bool>& values = admitted.emplace_back(index, std::vector<bool>()).second;
    for (const std::string& value : factors.at(index).values) values.push_back(clause.admits(value));
    mentioned |= std::uint64_t{1} << index;
  }
  const std::size_t last = std::bit_width(mentioned) - 1;
  Factor& factor = factors.at(last);
  factor.allows = [=, values = factor.values, others = std::move(factor.allows)](const Picks& picks,
                                                                                 std::string_view value) {
    const bool is_met = std::ranges::all_of(admitted, [&](const auto& clause) -> bool {
      const auto& [index, admits] = clause;
      return admits[index == last ? std::ranges::find(values, value) - values.begin() : picks.values[index]];
    });
    if (is_met) picks.looked_at |= mentioned;
    return !is_met && others(picks, value);
  };
}

void demand(std::vector<Factor>& factors, const Condition& when, const Condition& needs) {
  for (const Clause& need : needs) {
    Clause unmet{need.key, {}, Relation::among};
    for (const std::string& value :
         factors.at(std::ranges::find(factors, need.key, &Factor::name) - factors.begin()).values) {
      if (!need.admits(value)) unmet.values.push_back(value);
    }
    Condition broken = when;
    broken.push_back(std::move(unmet));
    rule_out(factors, broken);
  }
}

Space without(Space space, const std::vector<Condition>& conditions) {
  for (const Condition& condition : conditions) rule_out(space.factors, condition);
  return space;
}

}  // namespace rankdiff
