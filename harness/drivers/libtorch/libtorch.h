// The LibTorch driver: c10d's backends and ATen, called from C++. Its rank is compiled against each build.
// A program sets some of the variables of scope.h, and makes one of the calls of calls.h.
#pragma once

#include "harness/drivers/driver.h"

namespace rankdiff {

Driver libtorch_driver();

// Compiles the rank unless it is in the cache. Throws StartFault if the build's headers or libraries do not
// fit it.
Strings prepare_libtorch(const Launch& launch);

std::string libtorch_dtype_name(DType dtype);
std::string libtorch_script(const ScriptRequest& request, const Program& program);

}  // namespace rankdiff
