// The features that a team uses, such as FSDP2 or TP, by which findings can be filtered. features.txt lists
// them.
#pragma once

#include "cases/model/condition.h"

namespace rankdiff {

// In the order of the list.
Strings features_used_by(const Traits& traits);

}  // namespace rankdiff
