// From the builds that the user named to running fork servers.
#pragma once

#include <memory>

#include "harness/supervisor/fork_server.h"

namespace rankdiff {

// One build, through one driver.
struct Started {
  Probe probe;                         // labelled; an unusable build has its problem set
  std::unique_ptr<ForkServer> server;  // null if it is unusable
};

// Installs what is missing, one build at a time, then starts the servers side by side. Those of one build
// stand together. Throws only Interrupted.
std::vector<Started> start_builds(const Config& config);

int jobs_of(const Config& config);

}  // namespace rankdiff
