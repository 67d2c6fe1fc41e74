// The ranks of one process group. They live for many cases, and take them one at a time, so that whatever
// goes wrong is the doing of the case in hand.
#pragma once

#include "harness/exec/ranks/channels.h"
#include "harness/exec/ranks/fork_server.h"
#include "harness/exec/ranks/lease.h"

namespace rankdiff {

class RankGroup {
 public:
  // Throws RunError if the ranks cannot meet.
  RankGroup(ForkServer& server, const Cell& cell);
  RankGroup(const RankGroup&) = delete;
  RankGroup& operator=(const RankGroup&) = delete;
  ~RankGroup();

  // One request and one reply a rank. If a rank crashes or stays silent, the whole group is ended.
  // Throws Interrupted on Ctrl-C.
  std::vector<Reply> exchange(const std::vector<Frame>& requests, double timeout);

  // Ends the group, and returns what each rank has printed since the last request.
  Strings finish();

  [[nodiscard]] bool alive() const { return !parts_.empty(); }
  [[nodiscard]] bool has_compiler() const { return has_compiler_; }

 private:
  // The ranks that one host runs.
  struct Part {
    Host* host = nullptr;
    std::vector<int> ranks;
    std::vector<int> pids;
  };

  std::vector<Reply> collect(double timeout);
  void limit_output(std::size_t most_bytes) const;
  void end(std::vector<Reply>& replies);
  void discard() noexcept;

  ForkServer& server_;
  int world_;
  bool on_gpu_;
  bool has_compiler_;
  std::vector<Lease> gpus_;
  fs::path store_;
  Channels channels_;
  std::vector<Part> parts_;
  Strings outputs_;  // by rank, once the group has ended
};

}  // namespace rankdiff
