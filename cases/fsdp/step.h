// What the plan, the drivers and the runner all need to know of an `fsdp` case.
#pragma once

#include "cases/suite.h"

namespace rankdiff {

// Stands in a program for the folder through which one build hands a checkpoint to the next. The runner puts
// a path in its place. A stand-alone script reads it as a variable of the environment.
inline constexpr std::string_view kHandoverFolder = "$RANKDIFF_CHECKPOINT";

inline bool crosses_builds(const Case& c) { return c.has("checkpoint") && c["checkpoint"] == "builds"; }

// Whether I10 can keep every sum of the case exact.
bool stays_exact(const Shape& shape, int world, int batches, std::optional<DType> narrowest);

Plan plan_fsdp(const Case& c, const Conventions& conventions);

}  // namespace rankdiff
