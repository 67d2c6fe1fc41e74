// What the tiers vary in the `names` suite.
#pragma once

#include "cases/core/space.h"

namespace rankdiff {

Space names_space(const std::vector<int>& worlds);

}  // namespace rankdiff
