#pragma once

#include "cases/generate/search.h"

namespace rankdiff {

// A list such as from=S0,R,S1 is paired with other keys through its first part, and its first two parts with
// each other. Pairing every part with everything would take ten times the cases.
bool are_paired(const Factor& earlier, const Factor& later);

// Visits points until every pair of values that the constraints allow has occurred. A pair counts only
// in a point whose isolated values it accounts for. `known` are points that will run anyway.
// A lone factor has no pairs, so each of its values is visited.
void cover_pairs(const Space& space, std::vector<Picks> known, const Visit& visit);

}  // namespace rankdiff
