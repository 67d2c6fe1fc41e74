// Which cases of `names` each tier has.
#pragma once

#include "cases/suite.h"

namespace rankdiff {

void list_names(const Listing& listing, const std::function<void(const CaseId&)>& visit);

}  // namespace rankdiff
