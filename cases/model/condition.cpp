#include "cases/model/condition.h"

#include <fmt/core.h>

#include <algorithm>

#include "cases/model/error.h"

namespace rankdiff {
namespace {

constexpr std::string_view kMarks = "=!><";  // the first letter of each Relation

Clause parse_clause(const std::string& word) {
  Strings sides = split(word, '=');
  const std::size_t mark = sides[0].empty() ? std::string::npos : kMarks.find(sides[0].back());
  const Relation relation = mark == std::string::npos ? Relation::among : static_cast<Relation>(mark);
  if (relation != Relation::among) sides[0].pop_back();
  if (sides.size() != 2 || sides[0].empty() || contains(split(sides[1], '|'), "") ||
      (relation >= Relation::at_least && !parse_integer(sides[1]))) {
    throw UsageError(fmt::format("'{}' is not of the form key=a|b, key!=a|b, key>=N or key<=N", word));
  }
  return {sides[0], split(sides[1], '|'), relation};
}

}  // namespace

bool Clause::admits(const std::string& value) const {
  if (relation <= Relation::not_among) return contains(values, value) == (relation == Relation::among);
  const std::optional<std::int64_t> number = parse_integer(value);
  const std::optional<std::int64_t> bound = parse_integer(values.at(0));
  return number && (relation == Relation::at_least ? number >= bound : number <= bound);
}

Condition parse_condition(std::string_view text) {
  Condition condition;
  for (const std::string& word : split(text, ' ')) {
    if (!word.empty()) condition.push_back(parse_clause(word));
  }
  if (condition.empty()) throw UsageError("an empty condition would match every case");
  return condition;
}

bool holds(const Condition& condition, const Traits& traits) {
  return std::all_of(condition.begin(), condition.end(), [&](const Clause& clause) {
    const auto trait = traits.find(clause.key);
    return trait != traits.end() && clause.admits(trait->second);
  });
}

std::string to_string(const Clause& clause) {
  const auto mark = static_cast<std::size_t>(clause.relation);
  return fmt::format("{}{}={}", clause.key, kMarks.substr(mark, mark == 0 ? 0 : 1), join(clause.values, "|"));
}

std::string to_string(const Condition& condition) {
  Strings words;
  for (const Clause& clause : condition) words.push_back(to_string(clause));
  return join(words, " ");
}

}  // namespace rankdiff
