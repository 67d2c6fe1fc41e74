#include "cases/core/space.h"

#include <algorithm>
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

// It is applied at the last factor that it mentions.
void rule_out(std::vector<Factor>& factors, const Condition& condition,
              const std::optional<Condition>& unless) {
  std::ptrdiff_t last = 0;
  for (const Condition& clauses : {condition, unless.value_or(Condition())}) {
    for (const Clause& clause : clauses)
      last = std::max(last, std::ranges::find(factors, clause.key, &Factor::name) - factors.begin());
  }
  const std::string name = factors.at(last).name;
  narrow(factors, name, [=](const Picks& picks, std::string_view value) {
    const auto is_met = [&](const Clause& clause) {
      return clause.admits(std::string(clause.key == name ? value : picks[clause.key]));
    };
    return !std::ranges::all_of(condition, is_met) || (unless && std::ranges::all_of(*unless, is_met));
  });
}

Space without(Space space, const std::vector<Condition>& conditions) {
  for (const Condition& condition : conditions) rule_out(space.factors, condition);
  return space;
}

}  // namespace rankdiff
