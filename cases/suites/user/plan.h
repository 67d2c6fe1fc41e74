#pragma once

#include "cases/core/suite.h"
#include "cases/model/own_case.h"

namespace rankdiff {

// The id of one of the user's own cases does not say what kind it is. Only a build that has loaded it knows.
Plan plan_of_own_case(const Case& c, const OwnCase& own);

}  // namespace rankdiff
