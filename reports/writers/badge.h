#pragma once

#include "reports/store/verdict.h"

namespace rankdiff {

// An SVG image for a README: "rankdiff | passing".
std::string badge_of(const RunVerdict& verdict);

}  // namespace rankdiff
