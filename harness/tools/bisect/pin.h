#pragma once

#include "cases/model/text.h"
#include "harness/tools/bisect/search.h"

namespace rankdiff {

// Specifiers such as "!=2.13.0" that leave out every build that is bad, or that could not be shown to be
// good. `versions` has one for each build, empty if it is unknown. Empty if versions do not tell the builds
// apart.
std::string pin_round(const Boundaries& found, const Strings& versions);

}  // namespace rankdiff
