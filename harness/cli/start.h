// From the builds that the user named to running fork servers.
#pragma once

#include <memory>

#include "harness/supervisor/fork_server.h"

namespace rankdiff {

struct StartedBuilds {
  std::vector<Probe> probes;                         // labelled; an unusable build has its problem set
  std::vector<std::unique_ptr<ForkServer>> servers;  // null for an unusable build
};

// Installs what is missing, one build at a time, then starts the servers side by side. Throws only
// Interrupted.
StartedBuilds start_builds(const Config& config);

int jobs_of(const Config& config);

}  // namespace rankdiff
