#include "reports/analysis/nearness.h"

#include <fmt/core.h>

namespace rankdiff {
namespace {

int cost_of(Role role) {
  switch (role) {
    case Role::option: return 2;
    case Role::operand:
    case Role::element_type: return 3;
    case Role::ranks: return 7;
    case Role::subject: return 9;
    default: return 4;
  }
}

}  // namespace

int distance_between(const CaseId& a, const CaseId& b, const KeyRoles& roles) {
  int distance = a.suite == b.suite ? 0 : cost_of(Role::subject);
  for (const auto& [key, value] : a.settings) {
    if (const std::string* other = b.find(key); other == nullptr || *other != value)
      distance += cost_of(roles.of(key));
  }
  for (const auto& [key, value] : b.settings) {
    if (a.find(key) == nullptr) distance += cost_of(roles.of(key));
  }
  return distance;
}

std::string change_in_words(const CaseId& from, const CaseId& to) {
  Strings parts;
  Strings dropped;
  for (const auto& [key, value] : to.settings) {
    const std::string* old = from.find(key);
    if (old == nullptr) parts.push_back(fmt::format("with {}={}", key, value));
    if (old != nullptr && *old != value)
      parts.push_back(fmt::format("with {0}={1} in place of {0}={2}", key, value, *old));
  }
  for (const auto& [key, value] : from.settings) {
    if (to.find(key) == nullptr) dropped.push_back(fmt::format("{}={}", key, value));
  }
  if (!dropped.empty()) parts.push_back("without " + join(dropped, " and "));
  return join(parts, ", ");
}

}  // namespace rankdiff
