#include "harness/supervisor/fork_server.h"

#include <fmt/core.h>
#include <unistd.h>

#include "matrix/interrupt.h"

namespace rankdiff {
namespace {

constexpr double kImportSeconds = 600;  // a cold network file system can be this slow
constexpr double kAnswerSeconds = 120;

std::string interpreter_path(const std::string& python) {
  if (python.find('/') == std::string::npos) {
    if (const std::optional<fs::path> found = find_program(python)) return found->string();
    throw RunError("there is no such program on PATH");
  }
  if (!fs::exists(python)) throw RunError("there is no such file");
  if (fs::is_directory(python))
    throw RunError("it is a folder; name the interpreter, such as bin/python in it");
  if (::access(python.c_str(), X_OK) != 0) throw RunError("it is not executable");
  return python;
}

}  // namespace

ForkServer::ForkServer(const Driver& driver, const std::string& python, const Strings& preloads)
    : driver_(driver) {
  for (const auto& [name, text] : driver.files) write_file(folder_.path() / name, text);
  // -B keeps Python from writing into the build; -u keeps what a rank printed before it crashed.
  Strings command = {interpreter_path(python), "-B", "-u", (folder_.path() / driver.entry_file).string()};
  command.insert(command.end(), preloads.begin(), preloads.end());
  child_.emplace(command, channel_.open().get(), log_.descriptor());
  probe_ = decode_hello(answer(kImportSeconds, true));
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
