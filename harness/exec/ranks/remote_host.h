// The hosts of a cell that spans several. srun starts rankdiff on each, where it stands in for the harness
// towards a fork server. Each rank has its own connection to the harness, as it has on one host.
#pragma once

#include <memory>

#include "harness/drivers/driver.h"
#include "harness/exec/ranks/host.h"

namespace rankdiff {

// Throws RunError, with a one-line cause, unless each has answered.
std::vector<std::unique_ptr<Host>> start_remote_hosts(const Driver& driver, const Launch& launch, int count);

// The other side: `rankdiff --serve-host PORT`. It ends when the harness does.
inline constexpr std::string_view kServeHost = "--serve-host";
inline constexpr const char* kHostSecret = "RANKDIFF_HOST_SECRET";  // in its environment
void serve_host(const std::string& port);

}  // namespace rankdiff
