// The stand-in's libcuda: the calls of kernels/cuda/driver_api.h, with CUDA's error codes.
#include <cstring>
#include <list>
#include <map>
#include <string_view>

#include "harness/selftest/stand_in/device.h"
#include "harness/selftest/stand_in/settings.h"
#include "kernels/cuda/jobs.h"

namespace stand_in {
namespace {

enum Error : int {
  kSuccess = 0,
  kInvalidValue = 1,
  kOutOfMemory = 2,
  kNotInitialized = 3,
  kNoDevice = 100,
  kInvalidDevice = 101,
  kInvalidContext = 201,
  kUnsupportedPtxVersion = 222,
  kIllegalState = 401,
  kNotFound = 500,
  kNotReady = 600,
  kIllegalAddress = 700,
  kCaptureUnsupported = 900,
};

constexpr int kOldestDriverForKernels = 12000;
constexpr std::size_t kAlignment = 256;

struct Process {
  pid_t started_in = 0;
  int gpu = 0;
  Error failure = kSuccess;
  std::map<const char*, std::size_t, std::greater<>> allocations;
  std::list<Stream> streams;
};

Process& process() {
  static Process state;
  return state;
}

thread_local bool has_context = false;

int gpu_count() { return static_cast<int>(number_of("STAND_IN_GPUS", 4)); }
int driver_version() { return static_cast<int>(number_of("STAND_IN_DRIVER", 13000)); }

// CUDA does not survive a fork.
Error started() { return process().started_in == ::getpid() ? kSuccess : kNotInitialized; }

Error usable() {
  if (started() != kSuccess) return kNotInitialized;
  return has_context ? process().failure : kInvalidContext;
}

Error exists(int gpu) {
  if (started() != kSuccess) return kNotInitialized;
  return gpu >= 0 && gpu < gpu_count() ? kSuccess : kInvalidDevice;
}

// Does the step unless there is an error.
template <typename Step>
Error unless(Error error, const Step& step) {
  if (error == kSuccess) step();
  return error;
}

// The bytes from there to the end of its allocation; nothing for an address of the host.
std::optional<std::size_t> room_at(const void* address) {
  const auto* byte = static_cast<const char*>(address);
  const auto found = process().allocations.lower_bound(byte);
  if (found == process().allocations.end() || byte > found->first + found->second) return std::nullopt;
  return found->first + found->second - byte;
}

Error advance(Stream& stream) {
  if (stream.captured) return kCaptureUnsupported;
  while (usable() == kSuccess && !stream.queue.empty()) {
    if (!stream.queue.front()()) return usable() == kSuccess ? kNotReady : usable();
    stream.queue.pop_front();
  }
  return usable();
}

Error drain(Stream& stream) {
  Error error = kNotReady;
  while (error == kNotReady) error = advance(stream);
  return error;
}

using Kernel = Work (*)(const void* argument);

// One thread takes the place of the grid.
template <typename Job>
Work run_on_host(const void* argument) {
  return [job = *static_cast<const Job*>(argument)] {
    if (may_access(job.stretch.data, job.stretch.size) &&
        may_access(job.stretch.table, rankdiff::kTableBytes))
      job({0, 1});
    return true;
  };
}

}  // namespace

int current_gpu() { return process().gpu; }

void* allocate(std::size_t size) {
  if (size > static_cast<std::size_t>(number_of("STAND_IN_MOST_BYTES", 1 << 28))) return nullptr;
  void* address = std::aligned_alloc(kAlignment, (size / kAlignment + 1) * kAlignment);
  if (address != nullptr) process().allocations[static_cast<char*>(address)] = size;
  return address;
}

bool release(void* address) {
  for (Stream& stream : process().streams) drain(stream);
  if (process().allocations.erase(static_cast<char*>(address)) == 0) return false;
  std::free(address);
  return true;
}

bool may_access(const void* address, std::size_t size) {
  if (size > room_at(address).value_or(0)) process().failure = kIllegalAddress;
  return process().failure == kSuccess;
}

extern "C" {

// By this name rankdiff knows that its results are not a GPU's.
void rankdiffStandIn() {}

int cuInit(unsigned /*flags*/) {
  if (gpu_count() == 0) return kNoDevice;
  if (process().started_in == 0) process().started_in = ::getpid();
  return started();
}

int cuDriverGetVersion(int* version) {
  *version = driver_version();
  return kSuccess;
}

int cuGetErrorName(int error, const char** name) {
  static const std::map<int, const char*> names = {
      {kInvalidValue, "CUDA_ERROR_INVALID_VALUE"},
      {kNotInitialized, "CUDA_ERROR_NOT_INITIALIZED"},
      {kInvalidDevice, "CUDA_ERROR_INVALID_DEVICE"},
      {kInvalidContext, "CUDA_ERROR_INVALID_CONTEXT"},
      {kUnsupportedPtxVersion, "CUDA_ERROR_UNSUPPORTED_PTX_VERSION"},
      {kIllegalState, "CUDA_ERROR_ILLEGAL_STATE"},
      {kNotFound, "CUDA_ERROR_NOT_FOUND"},
      {kIllegalAddress, "CUDA_ERROR_ILLEGAL_ADDRESS"},
      {kCaptureUnsupported, "CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED"}};
  return unless(names.contains(error) ? kSuccess : kInvalidValue, [&] { *name = names.at(error); });
}

int cuDeviceGetCount(int* count) {
  return unless(started(), [&] { *count = gpu_count(); });
}

int cuDeviceGet(int* device, int index) {
  return unless(exists(index), [&] { *device = index; });
}

int cuDeviceGetName(char* name, int size, int device) {
  return unless(exists(device),
                [&] { static_cast<void>(std::snprintf(name, size, "stand-in on the host")); });
}

// Each process has GPUs of its own, so that two rehearsals do not wait for each other.
int cuDeviceGetUuid_v2(char* uuid, int device) {
  return unless(exists(device),
                [&] { static_cast<void>(std::snprintf(uuid, 16, "%d/%d", ::getpid(), device)); });
}

int cuDeviceGetAttribute(int* value, int /*attribute*/, int device) {
  return unless(exists(device), [&] { *value = 1; });
}

int cuDeviceGetP2PAttribute(int* value, int /*attribute*/, int device, int peer) {
  return unless(device == peer ? kInvalidDevice : exists(peer), [&] { *value = 1; });
}

int cuDevicePrimaryCtxRetain(void** context, int device) {
  return unless(exists(device), [&] {
    process().gpu = device;
    *context = &process();
    record("context");
  });
}

int cuCtxSetCurrent(void* context) {
  return unless(started(), [&] { has_context = context == &process(); });
}

int cuStreamCreate(Stream** stream, unsigned /*flags*/) {
  return unless(usable(), [&] { *stream = &process().streams.emplace_back(); });
}

int cuStreamQuery(Stream* stream) { return advance(*stream); }
int cuStreamSynchronize(Stream* stream) { return drain(*stream); }

int cuStreamBeginCapture_v2(Stream* stream, int /*mode*/) {
  return unless(stream->captured ? kIllegalState : usable(), [&] { stream->captured.emplace(); });
}

int cuStreamEndCapture(Stream* stream, std::vector<Work>** graph) {
  if (!stream->captured) return kIllegalState;
  *graph = new std::vector<Work>(std::move(*stream->captured));
  stream->captured.reset();
  return usable();
}

int cuGraphInstantiateWithFlags(std::vector<Work>** executable, std::vector<Work>* graph,
                                unsigned long long /*flags*/) {
  return unless(usable(), [&] { *executable = new std::vector<Work>(*graph); });
}

int cuGraphLaunch(std::vector<Work>* executable, Stream* stream) {
  return unless(usable(), [&] {
    for (const Work& work : *executable) stream->enqueue(work);
  });
}

int cuGraphDestroy(std::vector<Work>* graph) {
  delete graph;
  return kSuccess;
}

int cuGraphExecDestroy(std::vector<Work>* executable) { return cuGraphDestroy(executable); }

int cuMemAlloc_v2(void** address, std::size_t size) {
  if (usable() != kSuccess) return usable();
  if (size == 0) return kInvalidValue;
  *address = allocate(size);
  return *address == nullptr ? kOutOfMemory : kSuccess;
}

int cuMemFree_v2(void* address) { return release(address) ? usable() : kInvalidValue; }

int cuMemcpyAsync(void* to, const void* from, std::size_t size, Stream* stream) {
  const bool overruns = size > room_at(to).value_or(size) || size > room_at(from).value_or(size);
  return unless(overruns ? kInvalidValue : usable(), [&] {
    stream->enqueue([=] {
      std::memmove(to, from, size);
      return true;
    });
  });
}

// It has the kernels' code for the host, and so needs no image.
int cuModuleLoadData(void** module, const void* /*image*/) {
  return unless(driver_version() < kOldestDriverForKernels ? kUnsupportedPtxVersion : usable(),
                [&] { *module = &process(); });
}

int cuModuleGetFunction(Kernel* kernel, void* /*module*/, const char* name) {
  using rankdiff::cuda::Compare;
  using rankdiff::cuda::Generate;
  static const std::map<std::string_view, Kernel> kernels = {{Generate::kName, run_on_host<Generate>},
                                                             {Compare::kName, run_on_host<Compare>}};
  return unless(kernels.contains(name) ? usable() : kNotFound, [&] { *kernel = kernels.at(name); });
}

int cuLaunchKernel(Kernel kernel, unsigned /*grid_x*/, unsigned /*grid_y*/, unsigned /*grid_z*/,
                   unsigned /*block_x*/, unsigned /*block_y*/, unsigned /*block_z*/, unsigned /*shared*/,
                   Stream* stream, void** arguments, void** /*extra*/) {
  return unless(usable(), [&] { stream->enqueue(kernel(arguments[0])); });
}

}  // extern "C"
}  // namespace stand_in
