#include "harness/cli/start.h"

#include <fmt/core.h>
#include <sched.h>

#include <atomic>
#include <thread>

#include "harness/cli/commands.h"
#include "matrix/build_cache.h"
#include "matrix/interrupt.h"

namespace rankdiff {
namespace {

std::string python_of(const BuildSource& source, const Config& config) {
  if (!source.spec) return source.python;
  BuildSpec spec = *source.spec;
  spec.gpu = wants_gpu_build(config);
  return BuildCache(tell).provide(spec).python.string();
}

}  // namespace

int jobs_of(const Config& config) {
  cpu_set_t cores;
  const int available = ::sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
  // Ranks mostly wait for each other, so small machines take a group a core; large ones are bound by memory
  // first.
  return config.jobs.value_or(std::min(available, 8));
}

StartedBuilds start_builds(const Config& config) {
  const Driver& driver = driver_named(config.driver);
  const std::size_t count = config.builds.size();
  StartedBuilds started{std::vector<Probe>(count), std::vector<std::unique_ptr<ForkServer>>(count)};
  Strings pythons(count);
  for (std::size_t i = 0; i < count; ++i) {
    try {
      pythons[i] = python_of(config.builds[i], config);
    } catch (const std::runtime_error& error) {
      throw_if_interrupted();
      started.probes[i].build.problem = error.what();
    }
  }

  std::atomic<std::size_t> next = 0;
  const auto start_servers = [&] {
    for (std::size_t i = next++; i < count; i = next++) {
      if (pythons[i].empty()) continue;
      try {
        started.servers[i] = std::make_unique<ForkServer>(driver, pythons[i], config.preloads);
        started.probes[i] = started.servers[i]->probe();
      } catch (const std::exception& error) {
        started.probes[i].build.problem =
            fmt::format("cannot use the interpreter '{}': {}", pythons[i], error.what());
      }
    }
  };
  std::vector<std::jthread> threads;
  while (threads.size() < std::min<std::size_t>(jobs_of(config), count)) threads.emplace_back(start_servers);
  threads.clear();
  throw_if_interrupted();
  label_builds(config, started.probes);
  return started;
}

}  // namespace rankdiff
