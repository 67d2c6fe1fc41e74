// A build that is ready to fork ranks, on one host or on several. Threads may share it.
#pragma once

#include <atomic>
#include <memory>

#include "harness/exec/protocol/messages.h"
#include "harness/exec/ranks/host.h"

namespace rankdiff {

// Starts the driver on other hosts than this one.
using StartHosts = std::function<std::vector<std::unique_ptr<Host>>(const Launch&)>;

class ForkServer {
 public:
  // Returns once the framework and the preloads are imported. Throws RunError, with a one-line cause,
  // otherwise.
  ForkServer(const Driver& driver, const std::string& location, const UserCode& code, const Variables& env,
             const StartHosts& start_hosts = {});

  [[nodiscard]] const Driver& driver() const { return driver_; }
  [[nodiscard]] const Probe& probe() const { return probe_; }

  // What its processes were given. All that they say must pass through `without_values`.
  [[nodiscard]] const Variables& env() const { return env_; }

  // Ranks are dealt out to these in turn.
  [[nodiscard]] const std::vector<std::unique_ptr<Host>>& hosts() const { return hosts_; }

  // A path, in a private folder that every host sees, at which a new group can meet.
  fs::path new_store();

  // Importing the compiler takes a rank a second. Once it is asked for, the server does so before it forks.
  void ask_for_compiler() { with_compiler_ = true; }
  [[nodiscard]] bool with_compiler() const { return with_compiler_; }

 private:
  const Driver& driver_;
  Variables env_;
  TemporaryFolder folder_;
  std::vector<std::unique_ptr<Host>> hosts_;
  Probe probe_;
  std::atomic<int> stores_ = 0;
  std::atomic<bool> with_compiler_ = false;
};

}  // namespace rankdiff
