#pragma once

#include "reports/store/verdict.h"

namespace rankdiff {

// One test for each suite of each cell, one for each finding, and one for each piece of work left undone. It
// has a failure if the verdict is "fail", and none otherwise; work left undone is an error.
// `folder` is the run directory, for the paths of scripts.
std::string junit_of(const Run& run, const Policy& policy, const std::string& folder);

}  // namespace rankdiff
