// A GPU, through NVIDIA's driver, which is loaded on first use. After that the process must not fork and go
// on. What the machine lacks throws Unavailable, and any other failure std::runtime_error.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "kernels/cuda/library.h"

namespace rankdiff::cuda {

struct Inventory {
  std::vector<std::string> names;  // of the GPUs
  std::vector<std::string> uuids;
  std::string driver;  // "580.65.06, CUDA 13.0"
  bool is_stand_in = false;
};

// Empty on a machine without a driver.
const Inventory& inventory();

// The compiled kernels. Empty if rankdiff was built without the CUDA Toolkit.
std::string_view kernel_image();

using Memory = std::shared_ptr<std::uint8_t>;

// All its work goes onto one stream, in order.
class Device {
 public:
  explicit Device(int index);

  [[nodiscard]] void* stream() const { return stream_; }
  // For another thread, before it calls CUDA.
  void make_current() const;
  // Goes by atomic operations on the other's memory, which PCIe does not offer.
  [[nodiscard]] bool has_nvlink_to(int other) const;

  [[nodiscard]] Memory allocate(std::size_t size) const;
  [[nodiscard]] Memory upload(std::string_view bytes) const;
  [[nodiscard]] std::string download(const void* from, std::size_t size) const;
  void copy(void* to, const void* from, std::size_t size) const;

  template <typename Job>
  void launch(Job job) {
    launch(Job::kName, &job);
  }

  // Records what `enqueue` puts on the stream as a graph, and launches that. The graph lives with the result.
  [[nodiscard]] std::shared_ptr<void> launch_as_graph(const std::function<void()>& enqueue) const;

  [[nodiscard]] bool is_idle() const;
  void synchronize() const;

 private:
  void launch(const char* kernel, void* job);

  int device_ = 0;
  int multiprocessors_ = 0;
  void* context_ = nullptr;
  void* stream_ = nullptr;
  void* module_ = nullptr;
};

}  // namespace rankdiff::cuda
