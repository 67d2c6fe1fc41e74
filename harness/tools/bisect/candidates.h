// The rows of builds that can be bisected.
#pragma once

#include <functional>

#include "matrix/builds/build_cache.h"
#include "matrix/config/config.h"

namespace rankdiff {

struct Candidate {
  std::string name;  // if empty, the build's version names it
  // Makes the build, and calls `use` with its interpreter. Throws RunError if it cannot be had.
  std::function<void(const std::string& wished_python,
                     const std::function<void(const std::string& python)>& use)>
      provide;
  BuildSource source;
};

struct Range {
  std::string good;  // either may be empty
  std::string bad;
};

// All throw UsageError. The last two remove a build after use, unless it was in the cache before.
std::vector<Candidate> named_builds(const Config& config, BuildCache& cache);
std::vector<Candidate> releases_of(const BuildSpec& spec, const Range& range, BuildCache& cache);
std::vector<Candidate> wheels_in(const fs::path& folder, const Range& range, bool gpu, BuildCache& cache);

}  // namespace rankdiff
