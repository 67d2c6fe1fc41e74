// The stand-in's GPU: host memory, and streams whose work is done only while the host waits for it. So a
// result that is read too early is missing, as it may be on a real device.
#pragma once

#include <cstddef>
#include <deque>
#include <functional>
#include <optional>
#include <vector>

namespace stand_in {

// Goes on for a moment, and says whether it is done. A copy that is made before the first call starts anew.
using Work = std::function<bool()>;

struct Stream {
  std::deque<Work> queue;
  std::optional<std::vector<Work>> captured;

  void enqueue(Work work) {
    captured ? captured->push_back(std::move(work)) : queue.push_back(std::move(work));
  }
};

// The index of the GPU whose context this process has taken.
int current_gpu();

// Null if it is larger than the GPU allows.
void* allocate(std::size_t size);
// Waits for all streams first. False if no allocation starts there.
bool release(void* address);

// Whether a kernel may touch these bytes. If not, the context has failed for good.
bool may_access(const void* address, std::size_t size);

}  // namespace stand_in
