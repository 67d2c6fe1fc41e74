// One NCCL communicator, with errors as exceptions.
#pragma once

#include <atomic>
#include <functional>

#include "cases/model/text.h"
#include "harness/drivers/native/server.h"
#include "harness/drivers/nccl/api.h"
#include "kernels/cuda/device.h"

namespace rankdiff::nccl {

struct NcclError : std::runtime_error {
  NcclError(const std::string& text, int returned) : std::runtime_error(text), code(returned) {}

  // What the call returned. An asynchronous error has none, since it is never a refusal.
  int code;
};

// False if the library's CUDA runtime cannot start, as under a driver that is older than it.
bool can_start(const Library& library);

class Communicator {
 public:
  // The first member leaves the id at `meeting`, for the others to read.
  Communicator(const Library& library, const cuda::Device& device, int member, int size,
               const std::string& meeting);

  using Locate = std::function<void*(const std::string& place)>;
  // A step that names one of NCCL's calls. Throws native::Missing if this version lacks it.
  void call(const Strings& words, const Locate& locate) const;

  // Registered, if `kind` is "local" or "symmetric", for as long as it lives.
  [[nodiscard]] cuda::Memory allocate(std::size_t size, const std::string& kind) const;
  // Defines the operation `premul`, for as long as the result lives.
  [[nodiscard]] std::shared_ptr<void> premultiply(std::uint64_t bits, const std::string& type, bool on_host);

  // Until the stream is idle, or NCCL reports an asynchronous error.
  void wait() const;
  // From any thread. After it, what the communicator has made may only be let go.
  void abort();

 private:
  template <typename Function, typename... Arguments>
  void invoke(const Function& function, Arguments... arguments) const {
    if (!function) throw native::Missing(std::string("this NCCL has no ") + function.name());
    if (const int code = function(arguments...); code != 0)
      throw NcclError(describe(code, function.name()), code);
  }
  [[nodiscard]] std::string describe(int code, const char* source) const;

  const Library& library_;
  const cuda::Device& device_;
  void* handle_ = nullptr;
  std::atomic<bool> is_aborted_ = false;
  int premul_ = 0;
};

}  // namespace rankdiff::nccl
