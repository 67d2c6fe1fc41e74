#include "harness/drivers/native/server.h"

#include <cxxabi.h>
#include <dlfcn.h>
#include <execinfo.h>
#include <fcntl.h>
#include <malloc.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <thread>

#include "harness/drivers/frame.h"

namespace rankdiff::native {
namespace {

using nlohmann::json;

struct Closed {};

std::string read_exactly(int channel, std::size_t size) {
  std::string bytes(size, '\0');
  for (std::size_t done = 0; done < size;) {
    const ssize_t count = ::read(channel, &bytes[done], size - done);
    if (count == 0 || (count < 0 && errno != EINTR)) throw Closed{};
    done += count > 0 ? count : 0;
  }
  return bytes;
}

json receive(int channel, std::string* block = nullptr) {
  const auto [header_size, block_size] = sizes_in(read_exactly(channel, kFramePrefixBytes).data());
  json header = json::parse(read_exactly(channel, header_size));
  if (block != nullptr) *block = read_exactly(channel, block_size);
  return header;
}

void send(int channel, const json& header, std::string block = "") {
  const std::string bytes =
      bytes_of({header.dump(-1, ' ', false, json::error_handler_t::replace), std::move(block)});
  for (std::size_t done = 0; done < bytes.size();) {
    const ssize_t count = ::send(channel, &bytes[done], bytes.size() - done, MSG_NOSIGNAL);
    if (count < 0 && errno != EINTR) throw Closed{};
    done += count > 0 ? count : 0;
  }
}

// The rank's channel and its log.
std::array<int, 2> receive_descriptors(int channel) {
  std::array<int, 2> descriptors{};
  std::array<char, CMSG_SPACE(sizeof descriptors)> control{};
  char byte = 0;
  iovec data{&byte, 1};
  msghdr message{
      .msg_iov = &data, .msg_iovlen = 1, .msg_control = control.data(), .msg_controllen = control.size()};
  if (::recvmsg(channel, &message, MSG_CMSG_CLOEXEC) != 1 || message.msg_controllen == 0) throw Closed{};
  std::memcpy(descriptors.data(), &control[CMSG_LEN(0)], sizeof descriptors);
  return descriptors;
}

json report_of(const std::exception& error) {
  int status = 0;
  const std::unique_ptr<char, void (*)(void*)> name(
      abi::__cxa_demangle(typeid(error).name(), nullptr, nullptr, &status), std::free);
  const std::string type = name ? name.get() : "exception";
  const std::string text = type.substr(type.rfind(':') + 1) + ": " + error.what();
  return {{"outcome", "raised"},
          {"cause", text.substr(0, text.find('\n'))},
          {"text", text.substr(0, text.find("\nframe #"))}};
}

std::vector<Datum> buffers_in(const json& request, std::string_view block) {
  std::vector<Datum> buffers;
  for (const json& entry : request.at("buffers")) {
    buffers.push_back({entry.at("name"), "", entry.at("dtype"), entry.at("shape"), entry.at("strides"),
                       entry.at("offset"), std::string(block.substr(0, entry.at("bytes")))});
    block.remove_prefix(buffers.back().storage.size());
  }
  return buffers;
}

void add_values(Rank& rank, const json& names, json& reply, std::string& block) {
  json values = json::array();
  std::string storages;
  for (const json& name : names) {
    const std::optional<Datum> datum = rank.observe(name);
    if (!datum) continue;
    values.push_back(datum->dtype.empty() ? json{{"name", name}, {"text", datum->text}}
                                          : json{{"name", name},
                                                 {"dtype", datum->dtype},
                                                 {"shape", datum->shape},
                                                 {"strides", datum->strides},
                                                 {"offset", datum->offset},
                                                 {"bytes", datum->storage.size()}});
    storages += datum->storage;
  }
  reply["values"] = std::move(values);
  block = std::move(storages);
}

json answer(Rank& rank, const json& request, const std::string& buffers, std::string& block) {
  json reply = {{"outcome", "returned"}};
  bool is_set_up = false;
  try {
    rank.set_up(request.at("setup"));
    is_set_up = true;
    if (!request.at("takes_part")) return {{"outcome", "idle"}};
    rank.run(request.at("body"), buffers_in(request, buffers));
    add_values(rank, request.at("observe"), reply, block);
    return reply;
  } catch (const Missing& error) {
    return {{"outcome", "absent"}, {"cause", error.what()}};
  } catch (const Lacking& error) {
    return {{"outcome", "unavailable"}, {"cause", error.what()}};
  } catch (const std::exception& error) {
    reply = report_of(error);
    const Aftermath aftermath = rank.recover(error);
    if (is_set_up && aftermath.is_refusal) reply["outcome"] = "refused";
    reply["spoils_group"] = aftermath.spoils_group;
  }
  try {
    add_values(rank, request.at("observe"), reply, block);
  } catch (const std::exception&) {
    block.clear();  // after an error of the device, nothing can be read
  }
  return reply;
}

extern "C" void print_stack(int signal) {
  std::array<void*, 24> frames{};
  ::backtrace_symbols_fd(frames.data(), ::backtrace(frames.data(), frames.size()), STDERR_FILENO);
  if (signal != SIGUSR1) static_cast<void>(std::raise(signal));
}

// As the Python ranks do, and for the same reasons.
void prepare_process(pid_t parent, const json& environment) {
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (::getppid() != parent) ::_exit(1);
  ::mallopt(M_PERTURB, 0xa5);
  const sched_param no_priority{};
  ::sched_setscheduler(0, SCHED_BATCH, &no_priority);
  for (const auto& [name, value] : environment.items())
    ::setenv(name.c_str(), value.get<std::string>().c_str(), 1);
  void* frame = nullptr;
  ::backtrace(&frame, 1);  // its first call allocates, which a signal handler must not
  for (const int signal : {SIGUSR1, SIGSEGV, SIGABRT, SIGBUS, SIGFPE}) {
    struct sigaction action {};
    action.sa_handler = print_stack;
    action.sa_flags = signal == SIGUSR1 ? SA_RESTART : SA_RESETHAND;
    ::sigaction(signal, &action, nullptr);
  }
}

using Join = std::function<std::unique_ptr<Rank>(const Seat&)>;

[[noreturn]] void live_as_rank(int channel, const json& request, const Join& join) {
  sigset_t abort_request;
  ::sigemptyset(&abort_request);
  ::sigaddset(&abort_request, SIGUSR2);
  ::pthread_sigmask(SIG_BLOCK, &abort_request, nullptr);  // before any library starts a thread
  std::unique_ptr<Rank> rank;
  try {
    try {
      rank = join({request.at("rank"), request.at("world"), request.at("gpu"), request.at("backend"),
                   request.at("store")});
    } catch (const std::exception& error) {
      send(channel, report_of(error));
      ::_exit(1);
    }
    std::thread([&] {
      int signal = 0;
      ::sigwait(&abort_request, &signal);
      rank->abort();
      ::_exit(1);
    }).detach();
    send(channel, {{"outcome", "idle"}});
    for (;;) {
      std::string buffers;
      std::string block;
      const json order = receive(channel, &buffers);
      const json reply = answer(*rank, order, buffers, block);
      send(channel, reply, std::move(block));
      rank->forget();
    }
  } catch (const Closed&) {
    ::_exit(1);
  }
}

int fork_rank(int control, const json& request, const Join& join) {
  const auto [channel, log] = receive_descriptors(control);
  const pid_t parent = ::getpid();
  const pid_t pid = ::fork();
  if (pid < 0) throw std::system_error(errno, std::generic_category(), "cannot fork a rank");
  if (pid == 0) {
    ::close(control);
    ::dup2(log, STDOUT_FILENO);
    ::dup2(log, STDERR_FILENO);
    prepare_process(parent, request.at("environment"));
    live_as_rank(channel, request, join);
  }
  ::close(channel);
  ::close(log);
  return pid;
}

std::vector<int> reap(const std::vector<int>& pids) {
  std::vector<int> statuses;
  for (const int pid : pids) ::kill(pid, SIGKILL);
  for (const int pid : pids) ::waitpid(pid, &statuses.emplace_back(), 0);
  return statuses;
}

json greeting(const std::function<Hello()>& load) {
  try {
    const Hello hello = load();
    return {{"version", hello.version},   {"commit", hello.commit},     {"python", hello.python},
            {"packages", json::object()}, {"backends", hello.backends}, {"lacks", hello.lacks},
            {"gpus", hello.gpus},         {"nccl", hello.nccl},         {"stand_in", hello.is_stand_in}};
  } catch (const std::exception& error) {
    return {{"problem", error.what()}};
  }
}

}  // namespace

int count_in_child(const std::function<int()>& count) {
  const pid_t pid = ::fork();
  if (pid == 0) {
    try {
      ::_exit(count());
    } catch (const std::exception&) {
      ::_exit(0);
    }
  }
  int status = 0;
  return pid > 0 && ::waitpid(pid, &status, 0) == pid && WIFEXITED(status) ? WEXITSTATUS(status) : 0;
}

// python/rankdiff_gpu.py does the same for the drivers in Python.
std::optional<bool> discard_open_group(void* library) {
  using Send = int (*)(const void*, std::size_t, int, int, void*, void*);
  const auto send_to_peer = reinterpret_cast<Send>(::dlsym(library, "ncclSend"));
  const auto end_group = reinterpret_cast<int (*)()>(::dlsym(library, "ncclGroupEnd"));
  if (send_to_peer == nullptr || end_group == nullptr) return std::nullopt;
  // NCCL drops a group in which a call had a bad argument. Only the outermost end reports that.
  constexpr int kNotInAGroup = 5;
  send_to_peer(nullptr, 0, 0, 0, nullptr, nullptr);
  int result = 0;
  while (result == 0) result = end_group();
  return result != kNotInAGroup;
}

std::string spell_nccl_version(int code) {
  const int major = code < 10000 ? 1000 : 10000;  // the scheme changed with 2.9
  return std::to_string(code / major) + "." + std::to_string(code % major / 100) + "." +
         std::to_string(code % 100);
}

int serve(const std::string& folder, const std::function<Hello()>& load, const Join& join) {
  const int control = ::fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 3);
  ::dup2(::open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
  ::setenv("NCCL_SOCKET_IFNAME", "lo", 0);
  try {
    send(control, greeting(load));
    for (;;) {
      const json request = receive(control);
      send(control, request.at("do") == "fork" ? json{{"pid", fork_rank(control, request, join)}}
                                               : json{{"statuses", reap(request.at("pids"))}});
    }
  } catch (const Closed&) {
    std::error_code ignored;
    std::filesystem::remove_all(folder, ignored);
    return 0;
  }
}

}  // namespace rankdiff::native
