#pragma once

#include "cases/core/suite.h"

namespace rankdiff {

// At most this many of the case's simpler neighbours, beginning with those that differ from it least. A case
// of the user's own has none.
std::vector<Case> nearest_neighbours(const Case& c, std::size_t most);

}  // namespace rankdiff
