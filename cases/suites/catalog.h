// The suites, and the way from an id to a case.
#pragma once

#include "cases/core/suite.h"

namespace rankdiff {

// Those of catalog.txt, from which the build generates this function.
const std::vector<Suite>& suites();

// Both throw UsageError.
const Suite& suite_named(std::string_view name);
Case parse_case(std::string_view id);

}  // namespace rankdiff
