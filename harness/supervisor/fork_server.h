// One process a build, which has imported the framework and forks the ranks. Threads may share it.
#pragma once

#include <mutex>

#include "harness/protocol/messages.h"
#include "harness/supervisor/channels.h"
#include "matrix/process.h"

namespace rankdiff {

class ForkServer {
 public:
  // Returns once the framework and the preloads are imported. Throws RunError, with a one-line cause,
  // otherwise.
  ForkServer(const Driver& driver, const std::string& location, const UserCode& code);

  [[nodiscard]] const Driver& driver() const { return driver_; }
  [[nodiscard]] const Probe& probe() const { return probe_; }

  // A path, in a private folder, at which a new group can meet.
  fs::path new_store();

  // Both throw RunError if the server has died. `reap` kills the ranks that still run, and gives each wait
  // status.
  int fork_rank(const Frame& request, int channel, int log);
  std::vector<int> reap(const std::vector<int>& pids);

 private:
  Frame ask(const Frame& request, std::vector<int> descriptors);
  Frame answer(double patience, bool interruptible);

  const Driver& driver_;
  TemporaryFolder folder_;
  Log log_;
  Channels channel_;
  std::optional<Child> child_;
  Probe probe_;
  std::mutex mutex_;
  std::string failure_;  // once set, the server is never asked again
  int stores_ = 0;
};

}  // namespace rankdiff
