// A condition picks cases by their settings and traits: "op=broadcast|reduce layout!=contiguous world>=3".
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "cases/model/text.h"

namespace rankdiff {

// What is true of one case in one cell: its suite, its settings with their defaults, and derived traits.
using Traits = std::map<std::string, std::string, std::less<>>;

enum class Relation { among, not_among, at_least, at_most };

struct Clause {
  std::string key;
  Strings values;  // one whole number, for a bound
  Relation relation = Relation::among;

  [[nodiscard]] bool admits(const std::string& value) const;
};

// All clauses must hold. A clause on a key that the case lacks never does.
using Condition = std::vector<Clause>;

Condition parse_condition(std::string_view text);
bool holds(const Condition& condition, const Traits& traits);

std::string to_string(const Clause& clause);
std::string to_string(const Condition& condition);

}  // namespace rankdiff
