// Finds short conditions that tell some cases from others.
#pragma once

#include <vector>

#include "cases/model/condition.h"
#include "cases/model/key_roles.h"

namespace rankdiff {

using Rows = std::vector<const Traits*>;

// Holds for `seed` and for as many of `failing` as it can, and for as few of `passing` as any condition can.
Condition condition_round(const Traits& seed, const Rows& failing, const Rows& passing,
                          const KeyRoles& roles);

// What shrinking showed: the keys that the smallest case still has, and its neighbours that pass.
struct Experiments {
  Strings keys;
  Rows passing;
};

// Holds for all of `failing`. Each clause rules out more of `passing` than chance would explain.
Condition shared_condition(const Rows& failing, const Rows& passing, const Experiments& experiments,
                           const KeyRoles& roles, const Strings& preconditions);

Rows rows_where(const Rows& rows, const Condition& condition);

}  // namespace rankdiff
