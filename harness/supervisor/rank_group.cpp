#include "harness/supervisor/rank_group.h"

#include <fmt/core.h>

#include <algorithm>
#include <csignal>
#include <fstream>
#include <thread>

#include "harness/judge/symptom.h"
#include "matrix/interrupt.h"

namespace rankdiff {
namespace {

constexpr double kStartSeconds = 120;
constexpr double kQuietSeconds = 0.03;
constexpr double kAbortSeconds = 5;  // a rank that waits for a GPU spins, and so always looks busy
constexpr std::size_t kLogBytes = 6000;

std::string state_of(int pid) {
  std::string stat;
  std::getline(std::ifstream(fmt::format("/proc/{}/stat", pid)), stat);
  return stat.substr(stat.rfind(')') + 1, 2);
}

// Whether the main thread is running, or waiting for a core or a disk. Gloo's own threads spin when a peer
// gives up.
bool is_busy(int pid) {
  const std::string state = state_of(pid);
  return state == " R" || state == " D";
}

}  // namespace

RankGroup::RankGroup(ForkServer& server, const Cell& cell) : server_(server), store_(server.new_store()) {
  if (cell.on_gpu()) gpus_ = lease_gpus(cell.sharing.empty() ? cell.world : 1);
  try {
    for (int rank = 0; rank < cell.world; ++rank) {
      const Frame request = encode_fork(rank, cell, store_.string());
      pids_.push_back(server.fork_rank(request, channels_.open().get(), logs_.emplace_back().descriptor()));
    }
    const std::vector<Reply> replies = collect(kStartSeconds);
    for (const Outcome outcome : {Outcome::raised, Outcome::crashed, Outcome::silent}) {
      const auto failed = std::ranges::find(replies, outcome, &Reply::outcome);
      if (failed == replies.end()) continue;
      throw RunError(fmt::format(
          "rank {} could not join its group: {}", failed - replies.begin(),
          outcome == Outcome::silent ? "it did not answer" : one_line(split(failed->cause, '\n')[0])));
    }
  } catch (...) {
    discard();
    throw;
  }
}

RankGroup::~RankGroup() { discard(); }

void RankGroup::discard() noexcept {
  try {
    if (alive()) server_.reap(std::exchange(pids_, {}));
    fs::remove(store_);
  } catch (const std::exception&) {
    return;  // the server has died, and its ranks with it
  }
}

std::vector<Reply> RankGroup::exchange(const std::vector<Frame>& requests, double timeout) {
  for (std::size_t rank = 0; rank < requests.size(); ++rank) {
    logs_[rank].clear();
    channels_.send(rank, requests[rank]);
  }
  return collect(timeout);
}

std::vector<Reply> RankGroup::collect(double timeout) {
  std::vector<Reply> replies(pids_.size());
  for (std::size_t rank = 0; rank < replies.size(); ++rank) channels_.expect(rank);
  Clock::time_point deadline = seconds_from_now(timeout);

  // Once a rank has given up, the others may wait for it for ever. They get time for as long as they use it.
  bool someone_gave_up = false;
  int quiet_spells = 0;
  std::size_t pending = replies.size();
  while (pending > 0 && quiet_spells < 3) {
    throw_if_interrupted();
    const std::optional<Arrival> arrival =
        channels_.next(std::min(deadline, seconds_from_now(kQuietSeconds)));
    if (!arrival) {
      if (Clock::now() >= deadline) break;
      quiet_spells = someone_gave_up && std::ranges::none_of(pids_, is_busy) ? quiet_spells + 1 : 0;
      continue;
    }
    Reply& reply = replies[arrival->channel];
    try {
      reply = arrival->frame ? decode_reply(server_.driver(), *arrival->frame) : Reply{Outcome::crashed};
    } catch (const RunError& error) {
      reply = {Outcome::crashed, {}, error.what()};
    }
    someone_gave_up = someone_gave_up || reply.outcome > Outcome::returned;
    if (someone_gave_up && !gpus_.empty()) deadline = std::min(deadline, seconds_from_now(kAbortSeconds));
    --pending;
  }
  if (std::ranges::any_of(replies, [](const Reply& reply) { return reply.outcome >= Outcome::crashed; }))
    end(replies);
  return replies;
}

// A hung collective is a kernel that spins. Each rank that is left aborts its communicators, and exits.
void RankGroup::abort_communicators() const {
  for (const int pid : pids_) ::kill(pid, SIGUSR2);
  const Clock::time_point deadline = seconds_from_now(kAbortSeconds);
  while (Clock::now() < deadline && std::ranges::any_of(pids_, [](int pid) { return state_of(pid) != " Z"; }))
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
}

void RankGroup::end(std::vector<Reply>& replies) {
  for (std::size_t rank = 0; rank < replies.size(); ++rank) {
    if (replies[rank].outcome != Outcome::silent) continue;
    ::kill(pids_[rank], SIGUSR1);  // the rank prints its stack
    const Clock::time_point deadline = seconds_from_now(0.2);
    while (logs_[rank].tail(kLogBytes).find("<module>") == std::string::npos && Clock::now() < deadline) {
      std::this_thread::sleep_for(std::chrono::milliseconds(2));
    }
  }
  if (!gpus_.empty()) abort_communicators();
  const std::vector<int> statuses = server_.reap(std::exchange(pids_, {}));
  for (std::size_t rank = 0; rank < replies.size(); ++rank) {
    Reply& reply = replies[rank];
    if (reply.outcome >= Outcome::crashed) {
      reply.text = logs_[rank].tail(kLogBytes);
      reply.origin = innermost_frame(reply.text);
    }
    if (reply.outcome == Outcome::crashed && reply.cause.empty())
      reply.cause = describe_ending(statuses.at(rank));
  }
}

}  // namespace rankdiff
