// The cases that are one step simpler than a given one. Shrinking walks from neighbour to neighbour.
#pragma once

#include "cases/core/suite.h"

namespace rankdiff {

// The simplest come first. Each is strictly simpler than `c`, so every walk ends.
std::vector<Case> simpler_neighbours(const Case& c);

// The case with other values, for a failure that only some values show.
std::vector<Case> with_other_values(const Case& c);

// The case with values that are easy to read and short to write down.
std::optional<Case> with_plain_values(const Case& c);

}  // namespace rankdiff
