// A condition picks cases by their settings and traits: "op=broadcast|reduce layout!=contiguous".
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "cases/model/text.h"

namespace rankdiff {

// What is true of one case in one cell: its suite, its settings with their defaults, and derived traits.
using Traits = std::map<std::string, std::string, std::less<>>;

struct Clause {
  std::string key;
  Strings values;
  bool negated = false;
};

// All clauses must hold. A clause on a key that the case lacks never does.
using Condition = std::vector<Clause>;

Condition parse_condition(std::string_view text);
bool holds(const Condition& condition, const Traits& traits);

}  // namespace rankdiff
