#include "matrix/os/process.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sched.h>
#include <sys/wait.h>

#include <algorithm>
#include <boost/version.hpp>
#include <csignal>
#include <cstring>
#include <mutex>
#include <thread>

#if BOOST_VERSION >= 108800
#include <boost/process/v1/args.hpp>
#include <boost/process/v1/child.hpp>
#include <boost/process/v1/exe.hpp>
#include <boost/process/v1/extend.hpp>
#include <boost/process/v1/search_path.hpp>
namespace bp = boost::process::v1;
#else
#include <boost/process/args.hpp>
#include <boost/process/child.hpp>
#include <boost/process/exe.hpp>
#include <boost/process/extend.hpp>
#include <boost/process/search_path.hpp>
namespace bp = boost::process;
#endif

#include "matrix/os/interrupt.h"

namespace rankdiff {

using std::chrono::milliseconds;

struct Child::State {
  bp::child child;
};

Child::Child(const Strings& command, int input, int output,
             const std::map<std::string, std::string>& more_environment)
    : state_(std::make_unique<State>()) {
  const std::string program =
      mentions(command.at(0), "/") ? command[0] : find_program(command[0]).value_or(command[0]).string();
  const Descriptor nothing(::open("/dev/null", O_RDONLY | O_CLOEXEC), "open /dev/null");
  Strings settings;
  for (const auto& [name, value] : more_environment) settings.push_back(fmt::format("{}={}", name, value));
  std::vector<char*> environment;
  for (std::string& setting : settings) environment.push_back(setting.data());
  for (std::size_t i = 0; environ[i] != nullptr; ++i) {
    if (!more_environment.contains(split(environ[i], '=')[0])) environment.push_back(environ[i]);
  }
  environment.push_back(nullptr);
  const auto in_child = [&](auto& executor) {
    executor.env = environment.data();
    ::setpgid(0, 0);
    ::dup2(input >= 0 ? input : nothing.get(), STDIN_FILENO);
    ::dup2(output, STDOUT_FILENO);
    ::dup2(output, STDERR_FILENO);
  };
  // Boost's own pipe is not close-on-exec at first, so two launches must not overlap.
  static std::mutex launching;
  const std::lock_guard lock(launching);
  try {
    state_->child = bp::child(bp::exe = program, bp::args = Strings(command.begin() + 1, command.end()),
                              bp::extend::on_exec_setup = in_child);
  } catch (const std::system_error& error) {
    throw RunError(fmt::format("cannot start {}: {}", command[0], error.code().message()));
  }
}

Child::~Child() {
  ::kill(-state_->child.id(), SIGKILL);
  std::error_code ignored;
  state_->child.wait(ignored);
}

std::optional<int> Child::wait_for(milliseconds patience) {
  const auto deadline = std::chrono::steady_clock::now() + patience;
  for (;;) {
    // The child is left unreaped, so that its id cannot be reused before the destructor signals its group.
    siginfo_t info{};
    if (::waitid(P_PID, state_->child.id(), &info, WEXITED | WNOHANG | WNOWAIT) == 0 && info.si_pid != 0) {
      return info.si_code == CLD_EXITED ? W_EXITCODE(info.si_status, 0) : W_EXITCODE(0, info.si_status);
    }
    if (std::chrono::steady_clock::now() >= deadline) return std::nullopt;
    std::this_thread::sleep_for(milliseconds(5));
  }
}

Finished run_to_end(const Strings& command, std::size_t most_output,
                    const std::map<std::string, std::string>& more_environment) {
  const Log log;
  Child child(command, -1, log.descriptor(), more_environment);
  for (;;) {
    if (const std::optional<int> status = child.wait_for(milliseconds(50)))
      return {*status == 0, log.tail(most_output)};
    throw_if_interrupted();
  }
}

std::string run_or_throw(const Strings& command, const std::string& who, std::size_t most_output) {
  Finished finished = run_to_end(command, most_output);
  if (!finished.succeeded) throw RunError(who + " says: " + gist_of(finished.output));
  return std::move(finished.output);
}

std::string run_despite_interrupts(const Strings& command, const std::string& who,
                                   std::chrono::minutes patience) {
  const Log log;
  Child child(command, -1, log.descriptor());
  const std::optional<int> status = child.wait_for(patience);
  if (status != 0) throw RunError(who + (status ? " says: " + gist_of(log.tail(2000)) : " does not answer"));
  return log.tail(log.size());
}

std::string describe_ending(int wait_status) {
  if (!WIFSIGNALED(wait_status)) return fmt::format("exited with code {}", WEXITSTATUS(wait_status));
  const char* name = ::sigabbrev_np(WTERMSIG(wait_status));
  return name != nullptr ? fmt::format("was killed by SIG{}", name)
                         : fmt::format("was killed by signal {}", WTERMSIG(wait_status));
}

std::optional<fs::path> find_program(const std::string& name) {
  const std::string path = bp::search_path(name).string();
  return path.empty() ? std::nullopt : std::optional<fs::path>(path);
}

int usable_cores() {
  cpu_set_t cores;
  return ::sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

fs::path this_program() { return fs::read_symlink("/proc/self/exe"); }

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

std::string gist_of(const std::string& output) {
  std::string gist;
  for (const std::string& line : split(output, '\n')) {
    const std::string text = last_line(line);
    if (!text.empty()) gist += (gist.empty() ? "" : " ") + text;
  }
  constexpr std::size_t kLongest = 600;
  return one_line(gist.size() > kLongest ? "..." + gist.substr(gist.size() - kLongest) : gist);
}

}  // namespace rankdiff
