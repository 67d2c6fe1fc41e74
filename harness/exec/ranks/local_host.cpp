#include "harness/exec/ranks/local_host.h"

#include <fmt/core.h>

#include <algorithm>
#include <csignal>
#include <fstream>
#include <thread>

#include "harness/exec/protocol/messages.h"

namespace rankdiff {
namespace {

constexpr double kAnswerSeconds = 120;
constexpr double kStackSeconds = 0.2;
constexpr double kStarvedSeconds = 3;  // more, for a rank that is waiting for a core

// That of the main thread. Gloo's own threads spin when a peer gives up.
std::string state_of(int pid) {
  std::string stat;
  std::getline(std::ifstream(fmt::format("/proc/{}/stat", pid)), stat);
  return stat.substr(stat.rfind(')') + 1, 2);
}

void wait_until(const std::function<bool()>& condition, double seconds) {
  const Clock::time_point deadline = seconds_from_now(seconds);
  while (!condition() && Clock::now() < deadline) std::this_thread::sleep_for(std::chrono::milliseconds(2));
}

// A hung collective is a kernel that spins. Each rank that is left aborts its communicators, and exits.
void abort_communicators(const std::vector<int>& pids) {
  for (const int pid : pids) ::kill(pid, SIGUSR2);
  wait_until([&] { return std::ranges::all_of(pids, [](int pid) { return state_of(pid) == " Z"; }); },
             kAbortSeconds);
}

}  // namespace

LocalHost::LocalHost(const Driver& driver, const Launch& launch)
    : prints_stacks_(driver.has_python()), env_(launch.env) {
  const Strings command = driver.prepare(launch);
  child_.emplace(command, channel_.open().get(), log_.descriptor(), env_);
  hello_ = answer(kImportSeconds, true);
}

Forked LocalHost::fork_rank(const Frame& request) {
  auto [ours, theirs] = socket_pair();
  return {fork_rank(request, theirs), std::move(ours)};
}

int LocalHost::fork_rank(const Frame& request, const Descriptor& channel) {
  Log log;
  const int pid = decode_forked(ask(request, {channel.get(), log.descriptor()}));
  const std::lock_guard lock(listing_);
  logs_.emplace(pid, std::move(log));
  return pid;
}

void LocalHost::limit_output(const std::vector<int>& pids, std::size_t most_bytes) {
  for (const int pid : pids) {
    if (const Log& log = log_of(pid); log.size() > most_bytes) log.clear();
  }
}

bool LocalHost::is_any_busy(const std::vector<int>& pids) {
  return std::ranges::any_of(pids, [](int pid) { return contains({" R", " D"}, state_of(pid)); });
}

std::vector<Ending> LocalHost::end(const std::vector<int>& pids, const std::vector<int>& silent, bool abort) {
  std::map<int, Log> logs;
  {
    const std::lock_guard lock(listing_);
    for (const int pid : pids) logs.insert(logs_.extract(pid));
  }
  for (const int pid : silent) {
    ::kill(pid, SIGUSR1);  // the rank prints its stack
    const auto has_printed = [&] { return mentions(logs.at(pid).tail(kShownOutputBytes), "<module>"); };
    wait_until(has_printed, kStackSeconds);
    if (prints_stacks_) wait_until([&] { return has_printed() || !is_any_busy({pid}); }, kStarvedSeconds);
  }
  if (abort) abort_communicators(pids);
  const std::vector<int> statuses = decode_reaped(ask(encode_reap(pids), {}));
  std::vector<Ending> endings;
  for (std::size_t i = 0; i < pids.size(); ++i)
    endings.push_back({statuses.at(i), logs.at(pids[i]).tail(kKeptOutputBytes)});
  return endings;
}

const Log& LocalHost::log_of(int pid) {
  const std::lock_guard lock(listing_);
  return logs_.at(pid);
}

Frame LocalHost::ask(const Frame& request, std::vector<int> descriptors) {
  const std::lock_guard lock(asking_);
  if (!failure_.empty()) throw ServerGone(failure_);
  channel_.send(0, request, std::move(descriptors));
  return answer(kAnswerSeconds, false);
}

Frame LocalHost::answer(double patience, bool interruptible) {
  if (std::optional<Frame> frame = channel_.await(0, patience, interruptible)) return std::move(*frame);
  const std::optional<int> status = child_ ? child_->wait_for(std::chrono::seconds(1)) : std::nullopt;
  const std::string said = one_line(last_line(without_values(log_.tail(2000), env_)));
  failure_ = fmt::format("the driver's process {}{}", status ? describe_ending(*status) : "does not answer",
                         said.empty() ? "" : ": " + said);
  throw ServerGone(failure_);
}

}  // namespace rankdiff
