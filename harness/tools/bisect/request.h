// rankdiff bisect: from what the user asked for to a search.
#pragma once

#include "cases/model/error.h"
#include "matrix/builds/build_cache.h"
#include "matrix/config/config.h"

namespace rankdiff {

struct BisectRequest {
  Strings cases;
  std::string releases, wheels, checkout, build_command, good, bad;
  bool names_builds = false;  // with --build or --python
};

// Throws UsageError unless the builds to search are named in exactly one way.
void check_bisect_sources(const Config& config, const BisectRequest& request);

// Throws UsageError or RunError.
ExitCode bisect_command(Config config, const BisectRequest& request, const BuildCache::Notify& tell);

}  // namespace rankdiff
