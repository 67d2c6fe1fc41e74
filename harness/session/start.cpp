#include "harness/session/start.h"

#include <fmt/core.h>

#include <algorithm>

#include "harness/exec/ranks/remote_host.h"
#include "harness/exec/scheduling/parallel.h"
#include "harness/session/invocation.h"
#include "matrix/builds/build_cache.h"
#include "matrix/os/interrupt.h"
#include "matrix/os/process.h"

namespace rankdiff {
namespace {

struct Job {
  std::size_t source;
  const Driver* driver;
  std::string location;
  bool is_stock = false;
  Variables env;
};

enum class Start { answered, died };

Start start(const Job& job, const Config& config, Started& started) {
  try {
    UserCode code = config.code;
    if (job.is_stock) code.patches.clear();
    StartHosts hosts;
    if (config.hosts > 1 && !config.on_slurm())  // there, the tasks will spread it
      hosts = [&](const Launch& launch) { return start_remote_hosts(*job.driver, launch, config.hosts); };
    auto server = std::make_unique<ForkServer>(*job.driver, job.location, code, job.env, hosts);
    if (std::ranges::any_of(server->probe().user_cases,
                            [](const auto& entry) { return entry.second.kind == OwnCase::Kind::function; }))
      started.second = std::make_unique<ForkServer>(*job.driver, job.location, code, job.env, hosts);
    started.server = std::move(server);
    started.probe = started.server->probe();
    started.probe.user_problem = without_values(started.probe.user_problem, job.env);
  } catch (const StartFault& error) {
    started.probe.build = error.build;
    started.probe.build.problem = error.what();
    started.probe.fault = error.fault;
  } catch (const std::exception& error) {
    started.probe.build.problem = fmt::format(
        "cannot use the {} '{}': {}", config.builds[job.source].is_library ? "library" : "interpreter",
        job.location, without_values(error.what(), job.env));
    if (dynamic_cast<const ServerGone*>(&error) != nullptr) return Start::died;
  }
  return Start::answered;
}

// A build that starts only without the patches is no unusable build, but a finding.
void blame_failed_starts(const std::vector<Job>& jobs, std::vector<Started>& started) {
  for (std::size_t stock = 0; stock < jobs.size(); ++stock) {
    for (std::size_t i = stock + 1; jobs[stock].is_stock && started[stock].server && i < jobs.size(); ++i) {
      if (jobs[i].is_stock || jobs[i].source != jobs[stock].source || jobs[i].driver != jobs[stock].driver ||
          started[i].server)
        continue;
      const std::string problem = started[i].probe.build.problem;
      started[i].probe.build = started[stock].probe.build;
      started[i].probe.build.problem = problem;
      started[i].probe.fault = {"the patch fails on import", problem.substr(problem.find("': ") + 3),
                                problem};
    }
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
    const Build& named = probes[jobs[i].source].build;
    Build& build = started[i].probe.build;
    build.label = named.label + (jobs[i].is_stock ? "~stock" : "");  // no label of the user's has a ~
    build.gates = named.gates && !jobs[i].is_stock;
    build.stock_of = jobs[i].is_stock ? named.label : "";
  }
}

}  // namespace

int jobs_of(const Config& config) {
  // Ranks mostly wait for each other, so small machines take a group a core; large ones are bound by memory
  // first.
  return config.jobs.value_or(std::min(usable_cores(), 8));
}

std::vector<Provided> provide_builds(const Config& config) {
  const std::vector<BuildSource> sources = builds_to_provide(config);
  std::vector<Provided> builds;
  std::optional<BuildCache> cache;  // a run that installs nothing needs no folder for one
  std::string python;
  for (const BuildSource& source : sources) {
    Provided& build = builds.emplace_back(Provided{with_shared_settings(config, source)});
    if (!source.spec && !build.source.needs_packages()) continue;
    try {
      if (!cache) python = cache.emplace(tell).shared_python(sources);
      if (source.spec) build.source.python = cache->provide(*source.spec, python).python.string();
      build.source.python = cache->python_with_requirements(build.source);
    } catch (const std::runtime_error& error) {
      throw_if_interrupted();
      build.source.python.clear();
      build.problem = error.what();
    }
  }
  return builds;
}

Strings pythons_of(const std::vector<Provided>& builds) {
  Strings pythons;
  for (const Provided& build : builds) pythons.push_back(build.source.is_library ? "" : build.source.python);
  return pythons;
}

std::vector<Variables> variables_of(const std::vector<Provided>& builds) {
  std::vector<Variables> variables;
  for (const Provided& build : builds) variables.push_back(build.source.env);
  return variables;
}

std::vector<Started> start_builds(const Config& config, const std::vector<Provided>& builds) {
  std::vector<Job> jobs;
  std::vector<Started> started;
  for (std::size_t i = 0; i < builds.size(); ++i) {
    for (const bool is_stock : {true, false}) {
      for (const Driver* driver : drivers_for(config, builds[i].source)) {
        if (is_stock && (config.code.patches.empty() || !driver->has_python())) continue;
        jobs.push_back({i, driver, builds[i].source.python, is_stock, builds[i].source.env});
        started.push_back({{.build = {.problem = builds[i].problem},
                            .driver = driver->driver,
                            .possible_backends = driver->backends}});
      }
    }
  }

  for_each_in_parallel(jobs.size(), jobs_of(config), [&](std::size_t i) {
    if (jobs[i].location.empty()) return;
    // A patch is blamed for a process that dies only if that happens twice.
    if (start(jobs[i], config, started[i]) == Start::died && !config.code.patches.empty() && !interrupted())
      start(jobs[i], config, started[i]);
  });
  throw_if_interrupted();
  blame_failed_starts(jobs, started);
  label(config, jobs, started);
  return started;
}

}  // namespace rankdiff
