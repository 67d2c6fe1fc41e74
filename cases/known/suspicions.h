// Checks that ProcessGroupNCCL lacks by its source, and that some cases demand. No script has shown any of
// them on a GPU, so they are no known defects: they explain a failure, and do not excuse it.
#pragma once

#include "cases/model/condition.h"

namespace rankdiff {

// Lines to add to the detail of a failure, each after a line break. `traits` include the cell's.
std::string what_the_source_shows(const Traits& traits);

}  // namespace rankdiff
