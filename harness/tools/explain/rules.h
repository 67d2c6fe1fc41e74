#pragma once

#include <set>

#include "cases/core/suite.h"

namespace rankdiff {

struct Rule {
  std::string name;  // "O1"
  std::string statement;
  std::string kind;
  std::string source;
};

// The rows of the specification's tables that have one of these names, in its order.
std::vector<Rule> rules_named(const std::set<std::string>& names);

// The rows of the specification that the plan rests on, a paragraph each.
std::string rules_behind(const Case& c, const Plan& plan);

}  // namespace rankdiff
