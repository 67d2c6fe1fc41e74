#include "harness/supervisor/fork_server.h"

#include <fmt/core.h>

#include <set>

#include "kernels/cuda/device.h"
#include "matrix/interrupt.h"

namespace rankdiff {
namespace {

constexpr double kImportSeconds = 600;  // a cold network file system can be this slow
constexpr double kAnswerSeconds = 120;

}  // namespace

ForkServer::ForkServer(const Driver& driver, const std::string& location, const UserCode& code)
    : driver_(driver) {
  const Strings command = driver.prepare({location, code, folder_.path()});
  child_.emplace(command, channel_.open().get(), log_.descriptor());
  probe_ = decode_hello(answer(kImportSeconds, true));
  probe_.driver = driver.driver;
  probe_.possible_backends = driver.backends;
  if (probe_.gpus == 0) return;
  const std::set<std::string> names(cuda::inventory().names.begin(), cuda::inventory().names.end());
  probe_.gpu.device = join({names.begin(), names.end()}, ", ");
  probe_.gpu.driver = cuda::inventory().driver;
}

fs::path ForkServer::new_store() {
  const std::lock_guard lock(mutex_);
  return folder_.path() / fmt::format("store-{}", ++stores_);
}

int ForkServer::fork_rank(const Frame& request, int channel, int log) {
  return decode_forked(ask(request, {channel, log}));
}

std::vector<int> ForkServer::reap(const std::vector<int>& pids) {
  return decode_reaped(ask(encode_reap(pids), {}));
}

Frame ForkServer::ask(const Frame& request, std::vector<int> descriptors) {
  const std::lock_guard lock(mutex_);
  if (!failure_.empty()) throw RunError(failure_);
  channel_.send(0, request, std::move(descriptors));
  return answer(kAnswerSeconds, false);
}

Frame ForkServer::answer(double patience, bool interruptible) {
  channel_.expect(0);
  const Clock::time_point deadline = seconds_from_now(patience);
  std::optional<Arrival> arrival;
  while (!arrival && Clock::now() < deadline) {
    if (interruptible) throw_if_interrupted();
    arrival = channel_.next(seconds_from_now(0.1));
  }
  if (arrival && arrival->frame) return std::move(*arrival->frame);

  const std::optional<int> status = child_ ? child_->wait_for(std::chrono::seconds(1)) : std::nullopt;
  const std::string said = one_line(last_line(log_.tail(2000)));
  failure_ = fmt::format("the driver's process {}{}", status ? describe_ending(*status) : "does not answer",
                         said.empty() ? "" : ": " + said);
  throw RunError(failure_);
}

}  // namespace rankdiff
