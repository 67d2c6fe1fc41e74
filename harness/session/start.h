// From the builds that the user named to running fork servers.
#pragma once

#include <memory>

#include "harness/exec/ranks/fork_server.h"

namespace rankdiff {

// A build whose `python` is set, unless it could not be installed. That interpreter sees the build's
// requirements, and `env` has all of its variables.
struct Provided {
  BuildSource source;
  std::string problem;
};

// Installs what is missing, one build at a time, and all with one Python if there is one that suits them.
// Throws only Interrupted.
std::vector<Provided> provide_builds(const Config& config);
// Empty for a build that has none.
Strings pythons_of(const std::vector<Provided>& builds);
std::vector<Variables> variables_of(const std::vector<Provided>& builds);

// One build, through one driver.
struct Started {
  Probe probe;                         // labelled; an unusable build has its problem set
  std::unique_ptr<ForkServer> server;  // null if it is unusable
  std::unique_ptr<ForkServer> second;  // only if the user has cases of their own
};

// Starts the servers side by side. Those of one build stand together, after the one without the patches, if
// there are any. Throws only Interrupted.
std::vector<Started> start_builds(const Config& config, const std::vector<Provided>& builds);

int jobs_of(const Config& config);

}  // namespace rankdiff
