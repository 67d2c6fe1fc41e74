#pragma once

#include "cases/core/suite.h"

namespace rankdiff {

// The rows of the specification that the plan rests on, a paragraph each.
std::string rules_behind(const Case& c, const Plan& plan);

}  // namespace rankdiff
