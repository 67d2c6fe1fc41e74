// The stand-in's libnccl: the calls of harness/drivers/nccl/api.h, with the rules of NCCL's user guide on
// groups, errors and aborts.
#include <algorithm>
#include <array>
#include <cstring>
#include <list>
#include <utility>

#include "harness/selftest/stand_in/launch.h"
#include "harness/selftest/stand_in/settings.h"

extern "C" int cuDriverGetVersion(int* version);

namespace stand_in {
namespace {

constexpr int kVersion = 23007;
constexpr int kOldestDriver = 11000;
constexpr int kFirstWithFp8 = 90;

struct UniqueId {
  std::array<char, 128> bytes;
};

struct OpenGroup {
  int depth = 0;
  Result error = Result::success;
  std::vector<Call> calls;
};

thread_local OpenGroup open_group;
thread_local std::string last_error;

void require(bool condition, Result result, const std::string& cause) {
  if (!condition) throw Failure{result, cause};
}

template <typename Step>
Result answer(const Step& step) {
  try {
    step();
    return Result::success;
  } catch (const Failure& failure) {
    last_error = failure.cause;
    return failure.result;
  }
}

Communicator& alive(Communicator* communicator) {
  require(communicator != nullptr, Result::invalid_argument, "comm argument is NULL");
  if (communicator->is_aborted) give_up("a communicator was used after it was aborted");
  return *communicator;
}

void need_runtime() {
  int version = 0;
  cuDriverGetVersion(&version);
  require(version >= kOldestDriver, Result::cuda_error,
          "Cuda failure 'CUDA driver version is insufficient for CUDA runtime version'");
}

// Two ranks of one host may not have the same GPU.
void compare_gpus(Communicator& made) {
  const std::uint64_t own =
      std::hash<std::string>()(text_of("NCCL_HOSTID") + "/" + std::to_string(current_gpu()));
  std::vector<std::uint64_t> places(made.size, own);
  std::vector<Message> messages;
  for (int peer = 0; peer < made.size; ++peer) {
    if (peer == made.rank) continue;
    messages.push_back({peer, true, reinterpret_cast<char*>(&places[made.rank]), sizeof own});
    messages.push_back({peer, false, reinterpret_cast<char*>(&places[peer]), sizeof own});
  }
  while (!messages.empty()) made.links.advance(messages);
  require(std::ssize(std::set(places.begin(), places.end())) == made.size ||
              text_of("NCCL_MULTI_RANK_GPU_ENABLE") == "1",
          Result::invalid_usage, "Multiple Ranks are using the same GPU");
}

// The stand-in is one host without a switch or a network that reduces, so it has only rings and trees.
bool has_algorithm(const Call& call) {
  const std::string& forced = call.communicator->algorithm;
  return forced.empty() || forced == "ring" || (forced == "tree" && call.function == Function::all_reduce) ||
         call.communicator->size == 1 || call.function > Function::all_gather;
}

// An invalid usage is fatal for the communicator.
void launch_group(const std::vector<Call>& calls) {
  if (calls.empty()) return;
  Communicator& communicator = *calls[0].communicator;
  for (const Call& call : calls) {
    if (call.communicator != &communicator || call.stream != calls[0].stream)
      give_up("a group with several communicators or streams is not implemented");
  }
  communicator.must_be_aborted = true;
  require(std::ranges::all_of(calls, has_algorithm), Result::invalid_usage,
          "No algorithm/protocol available. NCCL_ALGO was set to " + communicator.algorithm);
  calls[0].stream->enqueue(launch(calls));
  communicator.must_be_aborted = false;
}

void end_group() {
  require(open_group.depth > 0, Result::invalid_usage, "ncclGroupEnd: not in a group call.");
  if (--open_group.depth > 0) return;
  const OpenGroup group = std::exchange(open_group, {});
  require(group.error == Result::success, group.error, last_error);
  launch_group(group.calls);
}

Call checked_call(Call call, int op) {
  Communicator& communicator = alive(call.communicator);
  if (communicator.must_be_aborted || communicator.asynchronous.result != Result::success)
    give_up("a communicator was used after a fatal error");
  const auto need = [](bool condition, const char* cause) {
    require(condition, Result::invalid_argument, cause);
  };
  need(call.root >= 0 && call.root < communicator.size, "invalid root");
  need(call.type >= Type::i8 && call.type < Type::count, "invalid type");
  if (!reduces(call.function)) return call;
  need(call.type < Type::e4m3 || call.count == 0 || number_of("STAND_IN_CAPABILITY", 90) >= kFirstWithFp8,
       "FP8 reduction support begins with sm90 capable devices.");
  if (op >= 0 && op < static_cast<int>(Op::count)) {
    call.op = static_cast<Op>(op);
    if (call.op == Op::avg && !is_integer(call.type))
      call.factor = {call.type, reciprocal(call.type, communicator.size)};
    return call;
  }
  need(communicator.factors.contains(op), "reduction operation unknown to this communicator");
  call.factor = communicator.factors.at(op);
  need(communicator.factors.at(op).type == call.type, "the operation was made for another type");
  return call;
}

// As in NCCL's source, a bad argument inside a group also discards that group when it ends.
Result enqueue(const Call& call, int op = 0) {
  ++open_group.depth;
  const Result result = answer([&] {
    const Call checked = checked_call(call, op);
    if (call.count > 0 || is_point_to_point(call.function)) open_group.calls.push_back(checked);
  });
  if (result != Result::success) open_group.error = result;
  const Result launched = answer(end_group);
  return result != Result::success ? result : launched;
}

}  // namespace

extern "C" {

Result ncclGetVersion(int* version) {
  *version = kVersion;
  return Result::success;
}

const char* ncclGetErrorString(Result result) {
  static constexpr std::array kTexts = {"no error",
                                        "unhandled cuda error",
                                        "unhandled system error",
                                        "internal error",
                                        "invalid argument",
                                        "invalid usage",
                                        "remote process exited or there was a network error"};
  return kTexts.at(static_cast<std::size_t>(result));
}

const char* ncclGetLastError(Communicator* /*communicator*/) { return last_error.c_str(); }

Result ncclGetUniqueId(UniqueId* id) {
  static int made = 0;
  *id = {};
  ("rankdiff-stand-in/" + std::to_string(::getpid()) + "/" + std::to_string(++made))
      .copy(id->bytes.data(), id->bytes.size() - 1);
  return Result::success;
}

// Communicators are never freed, so that a use after an abort is seen.
Result ncclCommInitRank(Communicator** handle, int size, UniqueId id, int rank) {
  static std::list<Communicator> all;
  return answer([&] {
    need_runtime();
    require(rank >= 0 && rank < size, Result::invalid_argument, "invalid rank");
    Communicator& made = all.emplace_back(id.bytes.data(), rank, size);
    made.algorithm = text_of("NCCL_ALGO");
    compare_gpus(made);
    if (rank == 0) record("communicator " + std::to_string(size));
    *handle = &made;
  });
}

Result ncclCommAbort(Communicator* communicator) {
  if (communicator == nullptr) return Result::success;
  alive(communicator).is_aborted = true;
  record("abort");
  communicator->links.close();
  return Result::success;
}

Result ncclCommGetAsyncError(Communicator* communicator, Result* error) {
  return answer([&] {
    *error = alive(communicator).asynchronous.result;
    if (*error != Result::success) last_error = communicator->asynchronous.cause;
  });
}

Result ncclMemAlloc(void** address, std::size_t size) {
  return answer([&] {
    need_runtime();
    *address = allocate(size);
    require(*address != nullptr, Result::cuda_error, "Cuda failure 'out of memory'");
  });
}

Result ncclMemFree(void* address) {
  return answer([&] { require(release(address), Result::cuda_error, "Cuda failure 'invalid argument'"); });
}

Result ncclCommRegister(Communicator* communicator, void* address, std::size_t size, void** handle) {
  return answer([&] {
    require(may_access(address, size), Result::cuda_error, "the buffer is not on the device");
    alive(communicator).registered.insert(*handle = address);
  });
}

Result ncclCommDeregister(Communicator* communicator, void* handle) {
  return answer([&] {
    require(alive(communicator).registered.erase(handle) == 1, Result::invalid_usage, "it is not registered");
  });
}

Result ncclCommWindowRegister(Communicator* communicator, void* address, std::size_t size, void** window,
                              int /*flags*/) {
  return ncclCommRegister(communicator, address, size, window);
}

Result ncclCommWindowDeregister(Communicator* communicator, void* window) {
  return ncclCommDeregister(communicator, window);
}

Result ncclRedOpCreatePreMulSum(int* op, void* scalar, Type type, int is_on_host,
                                Communicator* communicator) {
  return answer([&] {
    std::map<int, Factor>& factors = alive(communicator).factors;
    *op = factors.empty() ? static_cast<int>(Op::count) : factors.rbegin()->first + 1;
    Factor& factor = factors[*op] = {type, 0, is_on_host != 0 ? nullptr : scalar};
    if (is_on_host != 0) std::memcpy(&factor.bits, scalar, width_of(type));
  });
}

Result ncclRedOpDestroy(int op, Communicator* communicator) {
  return answer([&] {
    require(alive(communicator).factors.erase(op) == 1, Result::invalid_argument,
            "operator unknown to this communicator");
  });
}

Result ncclGroupStart() {
  ++open_group.depth;
  return Result::success;
}

Result ncclGroupEnd() { return answer(end_group); }

Result ncclAllReduce(char* from, char* into, std::size_t count, Type type, int op, Communicator* communicator,
                     Stream* stream) {
  return enqueue({Function::all_reduce, communicator, stream, from, into, count, type}, op);
}

Result ncclReduceScatter(char* from, char* into, std::size_t count, Type type, int op,
                         Communicator* communicator, Stream* stream) {
  return enqueue({Function::reduce_scatter, communicator, stream, from, into, count, type}, op);
}

Result ncclReduce(char* from, char* into, std::size_t count, Type type, int op, int root,
                  Communicator* communicator, Stream* stream) {
  return enqueue({Function::reduce, communicator, stream, from, into, count, type, root}, op);
}

Result ncclBroadcast(char* from, char* into, std::size_t count, Type type, int root,
                     Communicator* communicator, Stream* stream) {
  return enqueue({Function::broadcast, communicator, stream, from, into, count, type, root});
}

Result ncclGather(char* from, char* into, std::size_t count, Type type, int root, Communicator* communicator,
                  Stream* stream) {
  return enqueue({Function::gather, communicator, stream, from, into, count, type, root});
}

Result ncclScatter(char* from, char* into, std::size_t count, Type type, int root, Communicator* communicator,
                   Stream* stream) {
  return enqueue({Function::scatter, communicator, stream, from, into, count, type, root});
}

Result ncclAllGather(char* from, char* into, std::size_t count, Type type, Communicator* communicator,
                     Stream* stream) {
  return enqueue({Function::all_gather, communicator, stream, from, into, count, type});
}

Result ncclAlltoAll(char* from, char* into, std::size_t count, Type type, Communicator* communicator,
                    Stream* stream) {
  return enqueue({Function::all_to_all, communicator, stream, from, into, count, type});
}

Result ncclSend(char* from, std::size_t count, Type type, int peer, Communicator* communicator,
                Stream* stream) {
  return enqueue({Function::send, communicator, stream, from, nullptr, count, type, peer});
}

Result ncclRecv(char* into, std::size_t count, Type type, int peer, Communicator* communicator,
                Stream* stream) {
  return enqueue({Function::recv, communicator, stream, nullptr, into, count, type, peer});
}

}  // extern "C"
}  // namespace stand_in
