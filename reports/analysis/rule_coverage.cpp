#include "reports/analysis/rule_coverage.h"

#include <algorithm>
#include <set>

namespace rankdiff {
namespace {

using OperatorNames = std::set<std::string>;

// "aten.topk.default" is of "aten.topk".
std::string operator_of(const std::string& overload) {
  return overload.substr(0, overload.find('.', overload.find('.') + 1));
}

OperatorNames operators_among(const Strings& overloads) {
  OperatorNames names;
  for (const std::string& overload : overloads) names.insert(operator_of(overload));
  return names;
}

// Only the cells of one driver have the list.
Strings sharding_rules_of(const Run& run, const std::string& label) {
  for (const CellResults& entry : run.cells) {
    const Build& build = entry.cell.build;
    if (build.label == label && build.sharding_rules) return *build.sharding_rules;
  }
  return {};
}

// Each overload that a case dispatched, and whether any such case passed or failed.
std::map<std::string, bool> overloads_dispatched(const Run& run, const std::string& label) {
  std::map<std::string, bool> overloads;
  for (const CellResults& entry : run.cells) {
    if (entry.cell.build.label != label) continue;
    for (const auto& [id, result] : entry.results) {
      for (const std::string& overload : result.dispatched)
        overloads[overload] |= result.status == Status::pass || is_failure(result.status);
    }
  }
  return overloads;
}

}  // namespace

std::optional<RuleCoverage> rule_coverage_of(const Run& run, const std::string& label,
                                             const std::vector<EarlierBuild>& earlier) {
  const Strings rules = sharding_rules_of(run, label);
  if (rules.empty()) return std::nullopt;
  const std::map<std::string, bool> overloads = overloads_dispatched(run, label);
  if (overloads.empty()) return std::nullopt;

  OperatorNames dispatched;
  OperatorNames exercised;
  for (const auto& [overload, was_judged] : overloads) {
    dispatched.insert(operator_of(overload));
    if (was_judged && contains(rules, overload)) exercised.insert(operator_of(overload));
  }
  std::vector<OperatorNames> trusted;
  trusted.reserve(earlier.size());
  for (const EarlierBuild& before : earlier)
    trusted.push_back(operators_among(sharding_rules_of(*before.run, before.build.label)));

  RuleCoverage coverage{label};
  for (const std::string& name : operators_among(rules)) {
    const auto lacks_it = [&](const OperatorNames& names) { return !names.empty() && !names.contains(name); };
    ++coverage.operators;
    if (!exercised.contains(name)) coverage.unexercised.push_back(name);
    if (!dispatched.contains(name) && std::ranges::any_of(trusted, lacks_it))
      coverage.new_without_case.push_back(name);
  }
  return coverage;
}

}  // namespace rankdiff
