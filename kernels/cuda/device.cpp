#include "kernels/cuda/device.h"

#include <array>
#include <fstream>

#include "kernels/cuda/driver_api.h"

#ifdef RANKDIFF_KERNEL_IMAGE
asm(".pushsection .rodata\n.balign 16\nrankdiff_image_begin:\n.incbin \"" RANKDIFF_KERNEL_IMAGE
    "\"\nrankdiff_image_end:\n.popsection\n");
extern "C" __attribute__((visibility("hidden"))) const char rankdiff_image_begin[], rankdiff_image_end[];
#endif

namespace rankdiff::cuda {
namespace {

constexpr unsigned kThreadsABlock = 256;
constexpr unsigned kBlocksAMultiprocessor = 32;

const DriverApi& api() {
  static const DriverApi loaded = [] {
    const DriverApi functions{open_library("libcuda.so.1")};
    if (functions.cuInit(0) != 0) throw Unavailable("NVIDIA's driver finds no GPU");
    return functions;
  }();
  return loaded;
}

std::string name_of_error(int code) {
  const char* name = nullptr;
  return api().cuGetErrorName(code, &name) == 0 ? name : "error " + std::to_string(code);
}

void check(int code, const char* function) {
  if (code == kOutOfMemory) throw Unavailable("the GPU has too little free memory");
  if (code != 0) throw std::runtime_error(std::string(function) + " gives " + name_of_error(code));
}

template <typename Called, typename... Arguments>
void call(const Called& function, Arguments... arguments) {
  check(function(arguments...), function.name());
}

std::string driver_version() {
  int version = 0;
  call(api().cuDriverGetVersion, &version);
  std::string release;
  std::ifstream("/sys/module/nvidia/version") >> release;
  return (release.empty() ? "" : release + ", ") + "CUDA " + std::to_string(version / 1000) + "." +
         std::to_string(version % 1000 / 10);
}

Inventory take_inventory() {
  Inventory found{.driver = driver_version(), .is_stand_in = is_stand_in(api().library)};
  int count = 0;
  call(api().cuDeviceGetCount, &count);
  for (int index = 0; index < count; ++index) {
    int device = 0;
    std::array<char, 256> name{};
    call(api().cuDeviceGet, &device, index);
    call(api().cuDeviceGetName, name.data(), static_cast<int>(name.size()), device);
    found.names.emplace_back(name.data());
    call(api().cuDeviceGetUuid_v2, found.uuids.emplace_back(16, '\0').data(), device);
  }
  return found;
}

}  // namespace

const Inventory& inventory() {
  static const Inventory found = [] {
    try {
      return take_inventory();
    } catch (const std::runtime_error&) {
      return Inventory{};
    }
  }();
  return found;
}

std::string_view kernel_image() {
#ifdef RANKDIFF_KERNEL_IMAGE
  return {rankdiff_image_begin, rankdiff_image_end};
#else
  return {};
#endif
}

Device::Device(int index) {
  call(api().cuDeviceGet, &device_, index);
  call(api().cuDeviceGetAttribute, &multiprocessors_, kMultiprocessorCount, device_);
  call(api().cuDevicePrimaryCtxRetain, &context_, device_);
  make_current();
  call(api().cuStreamCreate, &stream_, kNonBlockingStream);
}

void Device::make_current() const { call(api().cuCtxSetCurrent, context_); }

bool Device::has_nvlink_to(int other) const {
  int peer = 0;
  int atomics = 0;
  return api().cuDeviceGet(&peer, other) == 0 &&
         api().cuDeviceGetP2PAttribute(&atomics, kNativeAtomics, device_, peer) == 0 && atomics != 0;
}

Memory Device::allocate(std::size_t size) const {
  make_current();
  void* address = nullptr;
  call(api().cuMemAlloc_v2, &address, size + (size == 0 ? 1 : 0));
  return {static_cast<std::uint8_t*>(address), [](void* allocated) { api().cuMemFree_v2(allocated); }};
}

Memory Device::upload(std::string_view bytes) const {
  Memory memory = allocate(bytes.size());
  copy(memory.get(), bytes.data(), bytes.size());
  synchronize();
  return memory;
}

std::string Device::download(const void* from, std::size_t size) const {
  std::string bytes(size, '\0');
  copy(bytes.data(), from, size);
  synchronize();
  return bytes;
}

void Device::copy(void* to, const void* from, std::size_t size) const {
  if (size > 0) call(api().cuMemcpyAsync, to, from, size, stream_);
}

void Device::launch(const char* kernel, void* job) {
  if (module_ == nullptr) {
    const bool has_image = !kernel_image().empty();
    const int code = api().cuModuleLoadData(&module_, has_image ? kernel_image().data() : "");
    if (code != 0 && !has_image)
      throw Unavailable("rankdiff was built without the CUDA Toolkit, and so has no kernels");
    if (code != 0)
      throw Unavailable("the driver cannot load rankdiff's kernels (" + name_of_error(code) +
                        "); build rankdiff with a CUDA Toolkit no newer than the driver");
  }
  void* function = nullptr;
  call(api().cuModuleGetFunction, &function, module_, kernel);
  call(api().cuLaunchKernel, function, multiprocessors_ * kBlocksAMultiprocessor, 1U, 1U, kThreadsABlock, 1U,
       1U, 0U, stream_, &job, nullptr);
}

std::shared_ptr<void> Device::launch_as_graph(const std::function<void()>& enqueue) const {
  void* graph = nullptr;
  call(api().cuStreamBeginCapture_v2, stream_, kThreadLocalCapture);
  try {
    enqueue();
  } catch (...) {
    api().cuStreamEndCapture(stream_, &graph);
    throw;
  }
  call(api().cuStreamEndCapture, stream_, &graph);
  void* executable = nullptr;
  call(api().cuGraphInstantiateWithFlags, &executable, graph, 0ULL);
  call(api().cuGraphLaunch, executable, stream_);
  return {executable, [graph](void* launched) {
            api().cuGraphExecDestroy(launched);
            api().cuGraphDestroy(graph);
          }};
}

bool Device::is_idle() const {
  const int code = api().cuStreamQuery(stream_);
  if (code != kNotReady) check(code, "cuStreamQuery");
  return code == 0;
}

void Device::synchronize() const { call(api().cuStreamSynchronize, stream_); }

}  // namespace rankdiff::cuda
