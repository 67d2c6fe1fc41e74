// Plans the cells of a run: builds by backends by world sizes.
#pragma once

#include <vector>

#include "cases/model/cell.h"
#include "cases/model/own_case.h"
#include "matrix/config/config.h"

namespace rankdiff {

// What a build says, through one driver, of itself and of this machine.
struct Probe {
  Build build;  // without a label yet
  Strings backends;
  int gpus = 0;
  Evidence gpu;                              // for the cells that run on them
  std::map<std::string, std::string> lacks;  // why a backend is not among them, if there is more to say
  std::string driver = "torch";
  Strings possible_backends = {"gloo", "nccl"};  // of the driver; the first must run
  std::optional<Fault> fault;
  OwnCases user_cases;
  std::string user_problem;  // why a file of them did not load
  bool is_stand_in = false;  // whether a library has said that it only stands in for CUDA or NCCL
};

// Gives each build its label and says whether it gates. `probes` follow `config.builds`.
void label_builds(const Config& config, std::vector<Probe>& probes);

// The cells of one build and driver, including those that must be skipped.
std::vector<Cell> plan_cells(const Config& config, const Probe& probe, const std::vector<int>& worlds);

// The config's builds, each spec with `gpu` set as below.
std::vector<BuildSource> builds_to_provide(const Config& config);

// Whether a GPU build is worth installing: the user asked for NCCL, and the machine has NVIDIA's driver.
bool wants_gpu_build(const Config& config);

}  // namespace rankdiff
