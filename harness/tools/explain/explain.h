#pragma once

#include "cases/core/suite.h"

namespace rankdiff {

// The call, who holds what before and after it, and the rules that say so.
// `call` is what the ranks run, as text.
std::string explanation(const Case& c, const Plan& plan, const std::string& call);

}  // namespace rankdiff
