// Which of a build's sharding rules a run exercised.
#pragma once

#include "reports/analysis/earlier_builds.h"

namespace rankdiff {

// An operator is exercised if a case that passed or failed dispatched one of its overloads that have a rule.
// It is new if one of the earlier builds lists its rules, and has none for it. Nothing if the build lists no
// rules, or if none of its cases says what it dispatched.
std::optional<RuleCoverage> rule_coverage_of(const Run& run, const std::string& label,
                                             const std::vector<EarlierBuild>& earlier);

}  // namespace rankdiff
