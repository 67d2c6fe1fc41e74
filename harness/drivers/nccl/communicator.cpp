#include "harness/drivers/nccl/communicator.h"

#include <algorithm>
#include <thread>

#include "matrix/os/files.h"

namespace rankdiff::nccl {
namespace {

template <typename Names>
int code_of(const Names& names, const std::string& name) {
  return static_cast<int>(std::ranges::find(names, name) - names.begin());
}

}  // namespace

bool can_start(const Library& library) {
  void* address = nullptr;
  return !library.ncclMemAlloc || library.ncclMemAlloc(&address, 1) != kUnhandledCudaError ||
         !mentions(library.ncclGetLastError(nullptr), "driver version is insufficient");
}

Communicator::Communicator(const Library& library, const cuda::Device& device, int member, int size,
                           const std::string& meeting)
    : library_(library), device_(device) {
  UniqueId id{};
  if (member == 0) {
    invoke(library.ncclGetUniqueId, &id);
    write_file(meeting + ".new", {id.bytes.begin(), id.bytes.end()});
    fs::rename(meeting + ".new", meeting);
  }
  while (!fs::exists(meeting)) std::this_thread::sleep_for(std::chrono::milliseconds(2));
  read_file(meeting).copy(id.bytes.data(), id.bytes.size());
  invoke(library.ncclCommInitRank, &handle_, size, id, member);
}

std::string Communicator::describe(int code, const char* source) const {
  const std::string last = library_.ncclGetLastError ? library_.ncclGetLastError(handle_) : "";
  return std::string(source) + ": " + library_.ncclGetErrorString(code) + "\n" + last;
}

void Communicator::call(const Strings& words, const Locate& locate) const {
  const std::string& name = words.at(0);
  const auto number = [&](std::size_t index) { return std::stoi(words.at(index)); };
  void* stream = device_.stream();
  if (name == "ncclGroupStart") return invoke(library_.ncclGroupStart);
  if (name == "ncclGroupEnd") return invoke(library_.ncclGroupEnd);
  void* from = locate(words.at(1));
  if (name == "ncclSend")
    return invoke(library_.ncclSend, from, std::stoull(words.at(2)), code_of(kTypes, words.at(3)), number(4),
                  handle_, stream);
  if (name == "ncclRecv")
    return invoke(library_.ncclRecv, from, std::stoull(words.at(2)), code_of(kTypes, words.at(3)), number(4),
                  handle_, stream);

  const auto collective = [&](const auto& function, auto... more) {
    invoke(function, from, locate(words.at(2)), std::stoull(words.at(3)), code_of(kTypes, words.at(4)),
           more..., handle_, stream);
  };
  const auto op = [&] { return words.at(5) == "premul" ? premul_ : code_of(kOps, words[5]); };
  if (name == "ncclAllReduce") return collective(library_.ncclAllReduce, op());
  if (name == "ncclReduceScatter") return collective(library_.ncclReduceScatter, op());
  if (name == "ncclReduce") return collective(library_.ncclReduce, op(), number(6));
  if (name == "ncclBroadcast") return collective(library_.ncclBroadcast, number(5));
  if (name == "ncclGather") return collective(library_.ncclGather, number(5));
  if (name == "ncclScatter") return collective(library_.ncclScatter, number(5));
  if (name == "ncclAllGather") return collective(library_.ncclAllGather);
  if (name == "ncclAlltoAll") return collective(library_.ncclAlltoAll);
  throw std::logic_error("unknown step " + name);
}

cuda::Memory Communicator::allocate(std::size_t size, const std::string& kind) const {
  if (kind == "none") return device_.allocate(size);
  void* address = nullptr;
  invoke(library_.ncclMemAlloc, &address, size);
  void* registration = nullptr;
  const bool symmetric = kind == "symmetric";
  if (symmetric) {
    invoke(library_.ncclCommWindowRegister, handle_, address, size, &registration, kSymmetricWindow);
  } else {
    invoke(library_.ncclCommRegister, handle_, address, size, &registration);
  }
  return {static_cast<std::uint8_t*>(address), [this, registration, symmetric](void* allocated) {
            const auto& deregister =
                symmetric ? library_.ncclCommWindowDeregister : library_.ncclCommDeregister;
            if (!is_aborted_) deregister(handle_, registration);
            library_.ncclMemFree(allocated);
          }};
}

std::shared_ptr<void> Communicator::premultiply(std::uint64_t bits, const std::string& type, bool on_host) {
  const cuda::Memory scalar = device_.upload({reinterpret_cast<const char*>(&bits), sizeof bits});
  invoke(library_.ncclRedOpCreatePreMulSum, &premul_, on_host ? static_cast<void*>(&bits) : scalar.get(),
         code_of(kTypes, type), on_host ? kScalarOnHost : kScalarOnDevice, handle_);
  return {nullptr, [this, scalar, op = premul_](void*) {
            if (!is_aborted_) library_.ncclRedOpDestroy(op, handle_);
          }};
}

void Communicator::wait() const {
  for (bool idle = false; !idle; std::this_thread::yield()) {
    idle = device_.is_idle();
    int error = 0;
    if (!is_aborted_) invoke(library_.ncclCommGetAsyncError, handle_, &error);
    if (error != 0) throw NcclError(describe(error, "an asynchronous error"), 0);
  }
}

void Communicator::abort() {
  if (is_aborted_.exchange(true)) return;
  device_.make_current();
  library_.ncclCommAbort(handle_);
}

}  // namespace rankdiff::nccl
