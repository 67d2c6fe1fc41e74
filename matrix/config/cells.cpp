#include "matrix/config/cells.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

namespace rankdiff {
namespace {

std::string skip_reason(const Probe& probe, const std::string& backend, int gpus) {
  if (!probe.build.problem.empty()) return probe.build.problem;
  if (probe.lacks.contains(backend)) return probe.lacks.at(backend);
  const bool built_in = contains(probe.backends, backend);
  if (backend == "nccl" && probe.gpus == 0)
    return built_in ? "no GPU found" : "no GPU found, and the build has no NCCL";
  if (!built_in) return fmt::format("the build has no {} backend", backend);
  if (backend == "nccl" && probe.gpus < gpus)
    return fmt::format("one GPU a rank is needed, and {} found", counted(probe.gpus, "GPU"));
  return "";
}

}  // namespace

void label_builds(const Config& config, std::vector<Probe>& probes) {
  std::set<std::string> taken;
  for (const BuildSource& source : config.builds) taken.insert(source.label);
  const bool some_gate =
      std::ranges::any_of(config.builds, [](const BuildSource& source) { return source.gate == true; });
  bool gate_wanted = !some_gate;
  for (std::size_t i = probes.size();
       i-- > 0;) {  // unless some are marked, the last that has not opted out gates
    probes[i].build.gates = config.builds.at(i).gate.value_or(gate_wanted);
    gate_wanted = gate_wanted && !probes[i].build.gates;
  }
  for (std::size_t i = 0; i < probes.size(); ++i) {
    Build& build = probes[i].build;
    build.label = config.builds[i].label;
    std::string stem = build.version.empty() ? "unusable" : build.version;
    const auto is_sibling = [&](const Probe& other) {
      return other.build.version == build.version && other.build.packages != build.packages;
    };
    for (const auto& [name, version] : build.packages) {
      if (std::ranges::any_of(probes, is_sibling)) stem += fmt::format("-{}{}", name, version);
    }
    stem = one_line(stem);  // a version is whatever the build says it is
    std::ranges::replace(stem, '/', '_');
    for (int copy = 1; build.label.empty(); ++copy) {
      const std::string label = copy == 1 ? stem : fmt::format("{}-{}", stem, copy);
      if (taken.insert(label).second) build.label = label;
    }
  }
}

std::vector<Cell> plan_cells(const Config& config, const Probe& probe, const std::vector<int>& worlds) {
  std::vector<Cell> cells;
  for (const std::string& backend : probe.possible_backends) {
    const bool named = contains(config.backends, backend);
    if (!named && !config.backends.empty()) continue;
    for (const int world : worlds) {
      Cell& cell = cells.emplace_back(
          Cell{probe.build, probe.driver, backend, world, named || backend == probe.possible_backends[0]});
      if (cell.on_gpu()) cell.evidence = probe.gpu;
      if (cell.on_gpu() && world > probe.gpus) cell.sharing = config.share_gpu;
      // The GPUs that count are those of the nodes, which this machine need not have.
      const bool elsewhere = config.on_slurm() && named && probe.build.problem.empty();
      if (!elsewhere) cell.skip_reason = skip_reason(probe, backend, cell.sharing.empty() ? world : 1);
      if (config.on_slurm() && !cell.required && cell.skip_reason.empty())
        cell.skip_reason = "it is submitted only if --backend names it";
      cell.evidence.kind = !cell.skip_reason.empty() ? "not_run"
                           : !cell.on_gpu()          ? "cpu"
                           : probe.is_stand_in       ? "stand_in"
                           : cell.sharing.empty()    ? "gpus"
                                                     : "shared_gpu";
      cell.evidence.hosts = std::min(config.hosts, world);
      if (cell.required) cell.fault = probe.fault;
    }
  }
  return cells;
}

std::vector<BuildSource> builds_to_provide(const Config& config) {
  std::vector<BuildSource> builds = config.builds;
  for (BuildSource& build : builds) {
    if (build.spec) build.spec->gpu = wants_gpu_build(config);
  }
  return builds;
}

bool wants_gpu_build(const Config& config) {
  return (contains(config.backends, "nccl") || contains(config.drivers, "nccl")) &&
         (config.on_slurm() || fs::exists("/dev/nvidiactl") || fs::exists("/dev/dxg"));
}

}  // namespace rankdiff
