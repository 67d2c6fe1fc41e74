// The stand-alone script of one of the user's own cases. It imports their file, and needs no rankdiff.
#pragma once

#include "harness/drivers/driver.h"

namespace rankdiff {

// Throws UsageError if the user's code cannot have the case.
std::string script_for_own_case(const Case& c, const UserCode& code, const std::string& backend);

}  // namespace rankdiff
