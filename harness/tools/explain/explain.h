#pragma once

#include "harness/drivers/driver.h"

namespace rankdiff {

// The call, who holds what before and after it, and the rules that say so.
std::string explanation(const Driver& driver, const Case& c, const Conventions& conventions);

}  // namespace rankdiff
