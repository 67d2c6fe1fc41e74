#include "harness/exec/ranks/fork_server.h"

#include <fmt/core.h>

#include <set>

#include "harness/exec/ranks/local_host.h"
#include "kernels/cuda/device.h"

namespace rankdiff {

// Of all folders, the current one is the likeliest to be shared by the hosts of a cluster.
ForkServer::ForkServer(const Driver& driver, const std::string& location, const UserCode& code,
                       const Variables& env, const StartHosts& start_hosts)
    : driver_(driver), env_(env), folder_(start_hosts ? fs::current_path() : fs::path()) {
  const Launch launch{location, code, folder_.path(), env};
  if (start_hosts) {
    hosts_ = start_hosts(launch);
  } else {
    hosts_.push_back(std::make_unique<LocalHost>(driver, launch));
  }
  probe_ = decode_hello(hosts_.at(0)->hello());
  for (const std::unique_ptr<Host>& host : hosts_) {
    const Probe other = decode_hello(host->hello());
    if (other.build.versions() != probe_.build.versions() || other.build.commit != probe_.build.commit)
      throw RunError(fmt::format("one host has {} there, and another has {}", probe_.build.versions(),
                                 other.build.versions()));
    probe_.gpus = std::min(probe_.gpus, other.gpus);
  }
  probe_.gpus *= static_cast<int>(hosts_.size());
  probe_.driver = driver.driver;
  for (const auto& [name, value] : env) probe_.build.installation += fmt::format(" {}={}", name, value);
  probe_.build.installation = fmt::format(
      "{:016x}", stable_hash(fs::absolute(location).lexically_normal().string() + probe_.build.installation));
  probe_.possible_backends = driver.backends;
  if (probe_.gpus == 0 && !contains(probe_.backends, "nccl")) return;
  if (probe_.gpus == 0 && cuda::inventory().names.empty()) return;
  if (probe_.gpus == 0)
    probe_.lacks["nccl"] =
        fmt::format("the build cannot use the GPUs; it may need a newer driver than this one ({})",
                    cuda::inventory().driver);
  probe_.is_stand_in = probe_.is_stand_in || cuda::inventory().is_stand_in;
  const std::set<std::string> names(cuda::inventory().names.begin(), cuda::inventory().names.end());
  probe_.gpu.device = join({names.begin(), names.end()}, ", ");
  probe_.gpu.driver = cuda::inventory().driver;
}

fs::path ForkServer::new_store() { return folder_.path() / fmt::format("store-{}", ++stores_); }

}  // namespace rankdiff
