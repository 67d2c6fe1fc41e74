// The Paddle driver. Its programs find `paddle`, `dist`, `rank`, `world` and their buffers defined.
#pragma once

#include "harness/drivers/driver.h"

namespace rankdiff {

Driver paddle_driver();

// Each with whether Paddle has the arguments that the case gives.
Program paddle_dist_program(const Call& call);
bool paddle_has_dist_call(const Case& c);
Program paddle_collective_program(const Call& call);
bool paddle_has_collective(const Case& c);

std::string paddle_script(const ScriptRequest& request, const Program& program);

}  // namespace rankdiff
