#pragma once

#include "cases/space/search.h"

namespace rankdiff {

// Visits points until every pair of values that the constraints allow has occurred. A pair counts only
// in a point whose isolated values it accounts for. `known` are points that will run anyway.
void cover_pairs(const Space& space, const std::vector<Picks>& known, const Visit& visit);

}  // namespace rankdiff
