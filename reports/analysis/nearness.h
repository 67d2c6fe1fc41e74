// How far one case of a suite is from another, for someone who looks for a way round a defect.
#pragma once

#include "cases/model/key_roles.h"

namespace rankdiff {

// The sum over the keys in which the ids differ. An option costs least, since a user can most easily change
// that, and another function or another number of ranks costs most.
int distance_between(const CaseId& a, const CaseId& b, const KeyRoles& roles);

// "without group=raw", "with a=R in place of a=S0"
std::string change_in_words(const CaseId& from, const CaseId& to);

}  // namespace rankdiff
