#include "harness/exec/ranks/rank_group.h"

#include <fmt/core.h>

#include <algorithm>

#include "harness/judge/symptom.h"
#include "matrix/os/interrupt.h"
#include "matrix/os/process.h"

namespace rankdiff {
namespace {

constexpr double kStartSeconds = 120;
constexpr double kQuietSeconds = 0.03;

bool is_lost(const Reply& reply) { return reply.outcome >= Outcome::crashed; }

void hide_values(Reply& reply, const Variables& env) {
  for (std::string* text : {&reply.cause, &reply.text, &reply.origin}) *text = without_values(*text, env);
  for (auto& [name, value] : reply.values) value.text = without_values(value.text, env);
}

}  // namespace

RankGroup::RankGroup(ForkServer& server, const Cell& cell)
    : server_(server),
      world_(cell.world),
      on_gpu_(cell.on_gpu()),
      has_compiler_(server.with_compiler()),
      store_(server.new_store()) {
  const auto hosts = static_cast<int>(server.hosts().size());
  if (on_gpu_ && hosts == 1) gpus_ = lease_gpus(cell.sharing.empty() ? cell.world : 1);
  try {
    for (int rank = 0; rank < cell.world; ++rank) {
      if (rank < hosts) parts_.push_back({server.hosts()[rank].get()});
      Part& part = parts_[rank % hosts];
      Forked forked =
          part.host->fork_rank(encode_fork(rank, rank / hosts, cell, store_.string(), has_compiler_));
      part.ranks.push_back(rank);
      part.pids.push_back(forked.pid);
      channels_.adopt(std::move(forked.channel));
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
  for (const Part& part : std::exchange(parts_, {})) {
    try {
      part.host->end(part.pids, {}, false);
    } catch (const std::exception&) {
      continue;  // its server has died, and the ranks with it
    }
  }
  std::error_code ignored;
  fs::remove(store_, ignored);
}

std::vector<Reply> RankGroup::exchange(const std::vector<Frame>& requests, double timeout) {
  limit_output(0);
  for (std::size_t rank = 0; rank < requests.size(); ++rank) channels_.send(rank, requests[rank]);
  return collect(timeout);
}

void RankGroup::limit_output(std::size_t most_bytes) const {
  for (const Part& part : parts_) part.host->limit_output(part.pids, most_bytes);
}

std::vector<Reply> RankGroup::collect(double timeout) {
  std::vector<Reply> replies(world_);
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
      limit_output(kMostOutputBytes);
      const auto is_busy = [](const Part& part) { return part.host->is_any_busy(part.pids); };
      quiet_spells = someone_gave_up && std::ranges::none_of(parts_, is_busy) ? quiet_spells + 1 : 0;
      continue;
    }
    Reply& reply = replies[arrival->channel];
    try {
      reply = arrival->frame ? decode_reply(server_.driver(), *arrival->frame)
                             : Reply{Outcome::crashed, {}, arrival->problem};
    } catch (const RunError& error) {
      reply = {Outcome::crashed, {}, error.what()};
    }
    someone_gave_up = someone_gave_up || reply.outcome > Outcome::returned;
    if (someone_gave_up && on_gpu_) deadline = std::min(deadline, seconds_from_now(kAbortSeconds));
    --pending;
  }
  if (std::ranges::any_of(replies, is_lost)) end(replies);
  if (!server_.env().empty()) {
    for (Reply& reply : replies) hide_values(reply, server_.env());
  }
  return replies;
}

Strings RankGroup::finish() {
  std::vector<Reply> replies(world_, {Outcome::idle});
  end(replies);
  for (std::string& output : outputs_) output = without_values(output, server_.env());
  return outputs_;
}

void RankGroup::end(std::vector<Reply>& replies) {
  const bool has_lost_one = std::ranges::any_of(replies, is_lost);
  outputs_.resize(world_);
  while (!parts_.empty()) {
    const auto [host, ranks, pids] = parts_.back();
    parts_.pop_back();
    std::vector<int> silent;
    for (std::size_t i = 0; i < ranks.size(); ++i) {
      if (replies[ranks[i]].outcome == Outcome::silent) silent.push_back(pids[i]);
    }
    const std::vector<Ending> endings = host->end(pids, silent, on_gpu_ && has_lost_one);
    for (std::size_t i = 0; i < ranks.size(); ++i) {
      Reply& reply = replies[ranks[i]];
      const std::string& output = outputs_[ranks[i]] = endings.at(i).last_output;
      if (!is_lost(reply)) continue;
      reply.text = output.substr(output.size() - std::min(output.size(), kShownOutputBytes));
      reply.origin = innermost_frame(reply.text);
      if (reply.outcome == Outcome::crashed && reply.cause.empty())
        reply.cause = describe_ending(endings[i].status);
    }
  }
}

}  // namespace rankdiff
