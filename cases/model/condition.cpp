#include "cases/model/condition.h"

#include <fmt/core.h>

#include <algorithm>

#include "cases/model/error.h"

namespace rankdiff {

Condition parse_condition(std::string_view text) {
  Condition condition;
  for (const std::string& word : split(text, ' ')) {
    if (word.empty()) continue;
    Strings sides = split(word, '=');
    const bool negated = sides[0].ends_with('!');
    if (negated) sides[0].pop_back();
    if (sides.size() != 2 || sides[0].empty() || contains(split(sides[1], '|'), "")) {
      throw UsageError(fmt::format("'{}' is not of the form key=a|b or key!=a|b", word));
    }
    condition.push_back({sides[0], split(sides[1], '|'), negated});
  }
  if (condition.empty()) throw UsageError("an empty condition would match every case");
  return condition;
}

bool holds(const Condition& condition, const Traits& traits) {
  return std::all_of(condition.begin(), condition.end(), [&](const Clause& clause) {
    const auto trait = traits.find(clause.key);
    return trait != traits.end() && contains(clause.values, trait->second) != clause.negated;
  });
}

}  // namespace rankdiff
