// The torch driver. Its programs find `torch`, `dist`, `rank`, `world`, `device`, `store` and their buffers
// defined.
#pragma once

#include "harness/drivers/driver.h"
#include "harness/drivers/python/text.h"

namespace rankdiff {

Driver torch_driver();

Program torch_dtensor_program(const Call& call);
Program torch_collective_program(const Call& call);
Program torch_float8_program(const Call& call);
Program torch_names_program(const Call& call);
Program torch_fsdp_program(const Call& call);

std::string torch_script(const ScriptRequest& request, const Program& program);

// "Shard(0)"
std::string torch_placement(const Placement& placement);

}  // namespace rankdiff
