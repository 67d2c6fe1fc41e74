// Finds short conditions that tell some cases from others.
#pragma once

#include <vector>

#include "cases/model/condition.h"

namespace rankdiff {

using Rows = std::vector<const Traits*>;

// Holds for `seed` and for as many of `failing` as it can, and for as few of `passing` as any condition can.
Condition condition_round(const Traits& seed, const Rows& failing, const Rows& passing);

// Holds for all of `failing`, and rules out as many of `passing` as a few clauses can.
Condition shared_condition(const Rows& failing, const Rows& passing);

Rows rows_where(const Rows& rows, const Condition& condition, bool wanted = true);

}  // namespace rankdiff
