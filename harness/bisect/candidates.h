// The rows of builds that can be bisected.
#pragma once

#include <functional>

#include "matrix/build_cache.h"
#include "matrix/config.h"

namespace rankdiff {

struct Candidate {
  std::string name;  // if empty, the build's version names it
  // Makes the build, and calls `use` with its interpreter. Throws RunError if it cannot be had.
  std::function<void(const std::function<void(const std::string& python)>& use)> provide;
};

struct Range {
  std::string good;  // either may be empty
  std::string bad;
};

// Those that install a build remove it after use, unless it was in the cache before. All throw UsageError.
std::vector<Candidate> named_builds(const Config& config, const BuildCache& cache);
std::vector<Candidate> releases_of(const BuildSpec& spec, const Range& range, const BuildCache& cache);
std::vector<Candidate> wheels_in(const fs::path& folder, const Range& range, bool gpu,
                                 const BuildCache& cache);

// Checks commits out in the user's own folder, so that builds are incremental, and goes back in the end.
class Checkout {
 public:
  Checkout(fs::path folder, std::string command, std::string python);
  Checkout(const Checkout&) = delete;
  Checkout& operator=(const Checkout&) = delete;
  ~Checkout();

  // From the good commit to the bad one, along first parents.
  [[nodiscard]] std::vector<Candidate> commits(const Range& range) const;

 private:
  [[nodiscard]] Strings git_command(const Strings& arguments) const;
  [[nodiscard]] std::string git(const Strings& arguments) const;
  void move_to(const Strings& target) const;

  fs::path folder_;
  std::string command_;
  std::string python_;
  std::string start_;
};

}  // namespace rankdiff
