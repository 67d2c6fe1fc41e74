#include "cases/known/conditions.h"

#include <fmt/core.h>

#include <algorithm>
#include <regex>

#include "cases/model/cell.h"
#include "cases/model/error.h"
#include "cases/suites/catalog.h"

namespace rankdiff {
namespace {

struct Vocabulary {
  Strings names;
  Strings derived;  // those that some case has without being given them
};

const Vocabulary& vocabulary() {
  static const Vocabulary words = [] {
    Vocabulary found;
    for (const Suite& suite : suites()) {
      const Case plainest(suite, {});
      for (const auto& [name, value] : Cell{}.with_traits(plainest.traits())) {
        if (!contains(found.names, name)) found.names.push_back(name);
        if (!plainest.has(name)) found.derived.push_back(name);
      }
    }
    return found;
  }();
  return words;
}

// Nothing if no suite takes the value.
std::optional<std::string> spelling_of(const Clause& clause, const std::string& value) {
  if (clause.relation > Relation::not_among) return value;
  Strings spellings;
  for (const Suite& suite : suites()) {
    if (std::ranges::count(suite.keys, clause.key, &Key::name) == 0) continue;
    try {
      spellings.push_back(suite.normalize({clause.key, value}));
    } catch (const UsageError&) {
      continue;
    }
    if (spellings.back() == value) return value;
  }
  if (!spellings.empty()) return spellings[0];
  return contains(vocabulary().derived, clause.key) ? std::optional(value) : std::nullopt;
}

}  // namespace

Condition checked_condition(const std::string& text) {
  const Strings& names = vocabulary().names;
  // People also write "op = a | b", "op == a", "a=1 and b=2", "a=1, b=2", and a clause a line.
  static const std::regex spaced(R"(\s*(?:=(?==))?([!<>]?=|\|)\s*)");
  static const std::regex between(R"(,?\s+(?:(?:and|AND|&&)\s+)?)");
  Condition condition =
      parse_condition(std::regex_replace(std::regex_replace(text, spaced, "$1"), between, " "));
  for (Clause& clause : condition) {
    clause.key = lower_case(clause.key);
    if (!contains(names, clause.key))
      throw UsageError(
          fmt::format("no case has a key or trait '{}'; {}", clause.key, hint(clause.key, names)));
    for (std::string& value : clause.values) value = spelling_of(clause, value).value_or(value);
  }
  return condition;
}

Strings impossible_settings(const Condition& condition) {
  Strings settings;
  for (const Clause& clause : condition) {
    for (const std::string& value : clause.values) {
      if (!spelling_of(clause, value)) settings.push_back(clause.key + "=" + value);
    }
  }
  return settings;
}

}  // namespace rankdiff
