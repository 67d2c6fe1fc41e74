#include "harness/exec/ranks/lease.h"

#include <fmt/core.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <algorithm>
#include <map>
#include <mutex>
#include <thread>

#include "cases/model/text.h"
#include "kernels/cuda/device.h"
#include "matrix/os/interrupt.h"

namespace rankdiff {

// An abstract socket name has one owner, leaves no file, and is free again however its process ends.
Lease try_lease(const std::string& name) {
  static std::mutex mutex;
  static std::map<std::string, std::weak_ptr<Descriptor>> held;
  const std::lock_guard lock(mutex);
  if (Lease own = held[name].lock()) return own;
  auto lease = std::make_shared<Descriptor>(::socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0), "open a socket");
  sockaddr_un address{.sun_family = AF_UNIX};
  fmt::format_to(&address.sun_path[1], "rankdiff-{:016x}", stable_hash(name));
  if (::bind(lease->get(), reinterpret_cast<sockaddr*>(&address), sizeof address) != 0 && errno == EADDRINUSE)
    return nullptr;
  held[name] = lease;
  return lease;
}

std::vector<Lease> lease_gpus(int count) {
  Strings uuids = cuda::inventory().uuids;
  uuids.resize(std::min<std::size_t>(uuids.size(), count));
  std::ranges::sort(uuids);  // every process takes them in one order
  std::vector<Lease> leases;
  for (const std::string& uuid : uuids) {
    for (leases.push_back(try_lease(uuid)); !leases.back(); leases.back() = try_lease(uuid)) {
      throw_if_interrupted();
      std::this_thread::sleep_for(std::chrono::milliseconds(100));
    }
  }
  return leases;
}

}  // namespace rankdiff
