// The driver's process on this machine, which has imported the framework and forks the ranks.
#pragma once

#include <map>
#include <mutex>

#include "harness/drivers/driver.h"
#include "harness/exec/ranks/channels.h"
#include "harness/exec/ranks/host.h"
#include "matrix/os/process.h"

namespace rankdiff {

class LocalHost : public Host {
 public:
  // Returns once the driver has answered. Throws RunError, with a one-line cause, if it does not.
  LocalHost(const Driver& driver, const Launch& launch);

  [[nodiscard]] const Frame& hello() const override { return hello_; }
  Forked fork_rank(const Frame& request) override;
  void limit_output(const std::vector<int>& pids, std::size_t most_bytes) override;
  bool is_any_busy(const std::vector<int>& pids) override;
  std::vector<Ending> end(const std::vector<int>& pids, const std::vector<int>& silent, bool abort) override;

  // For a rank whose channel is already open. Returns its process id.
  int fork_rank(const Frame& request, const Descriptor& channel);

 private:
  Frame ask(const Frame& request, std::vector<int> descriptors);
  Frame answer(double patience, bool interruptible);
  const Log& log_of(int pid);

  Log log_;
  bool prints_stacks_;
  Variables env_;
  Channels channel_;
  std::optional<Child> child_;
  Frame hello_;
  std::mutex asking_;
  std::string failure_;  // once set, the server is never asked again
  std::mutex listing_;
  std::map<int, Log> logs_;  // by process id
};

}  // namespace rankdiff
