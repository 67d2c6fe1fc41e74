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

struct Job {
  std::size_t source;
  const Driver* driver;
  std::string location;
};

void start(const Job& job, const Config& config, Started& started) {
  try {
    started.server = std::make_unique<ForkServer>(*job.driver, job.location, config.preloads);
    started.probe = started.server->probe();
  } catch (const StartFault& error) {
    started.probe.build = error.build;
    started.probe.build.problem = error.what();
    started.probe.fault = error.fault;
  } catch (const std::exception& error) {
    started.probe.build.problem = fmt::format(
        "cannot use the {} '{}': {}", config.builds[job.source].is_library ? "library" : "interpreter",
        job.location, error.what());
  }
}

// A build is named after what its first driver says of it, of those that say anything.
void label(const Config& config, const std::vector<Job>& jobs, std::vector<Started>& started) {
  std::vector<Probe> probes(config.builds.size());
  for (std::size_t i = 0; i < jobs.size(); ++i) {
    if (probes[jobs[i].source].build.version.empty()) probes[jobs[i].source] = started[i].probe;
  }
  label_builds(config, probes);
  for (std::size_t i = 0; i < jobs.size(); ++i) {
    started[i].probe.build.label = probes[jobs[i].source].build.label;
    started[i].probe.build.gates = probes[jobs[i].source].build.gates;
  }
}

}  // namespace

int jobs_of(const Config& config) {
  cpu_set_t cores;
  const int available = ::sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
  // Ranks mostly wait for each other, so small machines take a group a core; large ones are bound by memory
  // first.
  return config.jobs.value_or(std::min(available, 8));
}

std::vector<Started> start_builds(const Config& config) {
  std::vector<Job> jobs;
  std::vector<Started> started;
  for (std::size_t i = 0; i < config.builds.size(); ++i) {
    BuildSource source = config.builds[i];
    std::string problem;
    try {
      source.python = python_of(source, config);
    } catch (const std::runtime_error& error) {
      throw_if_interrupted();
      problem = error.what();
    }
    for (const Driver* driver : drivers_for(config, source)) {
      jobs.push_back({i, driver, source.python});
      started.push_back(
          {{.build = {.problem = problem}, .driver = driver->driver, .possible_backends = driver->backends}});
    }
  }

  std::atomic<std::size_t> next = 0;
  const auto start_servers = [&] {
    for (std::size_t i = next++; i < jobs.size(); i = next++) {
      if (!jobs[i].location.empty()) start(jobs[i], config, started[i]);
    }
  };
  std::vector<std::jthread> threads;
  while (threads.size() < std::min<std::size_t>(jobs_of(config), jobs.size()))
    threads.emplace_back(start_servers);
  threads.clear();
  throw_if_interrupted();
  label(config, jobs, started);
  return started;
}

}  // namespace rankdiff
