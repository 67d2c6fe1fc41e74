// Requirements that follow their source: "torch@latest" is its newest release, and "torch@nightly" its newest
// dated build.
#pragma once

#include <functional>

#include "matrix/builds/build_spec.h"

namespace rankdiff {

bool follows_its_source(const BuildSpec& spec);

// With each such requirement pinned. `versions_of` lists the first package of a spec. Throws RunError.
BuildSpec with_newest(BuildSpec spec, const std::function<Strings(const BuildSpec&)>& versions_of);

}  // namespace rankdiff
