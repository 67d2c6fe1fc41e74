// The ranks of one process group. They live for many cases, and take them one at a time, so that whatever
// goes wrong is the doing of the case in hand.
#pragma once

#include <deque>

#include "harness/supervisor/fork_server.h"
#include "harness/supervisor/lease.h"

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

  [[nodiscard]] bool alive() const { return !pids_.empty(); }

 private:
  std::vector<Reply> collect(double timeout);
  void end(std::vector<Reply>& replies);
  void abort_communicators() const;
  void discard() noexcept;

  ForkServer& server_;
  std::vector<Lease> gpus_;
  fs::path store_;
  Channels channels_;
  std::deque<Log> logs_;
  std::vector<int> pids_;
};

}  // namespace rankdiff
