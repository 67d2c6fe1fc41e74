// Plans the cells of a run: builds by backends by world sizes.
#pragma once

#include <vector>

#include "cases/model/cell.h"
#include "matrix/config.h"

namespace rankdiff {

// What a build says of itself and of this machine.
struct Probe {
  Build build;  // without a label yet
  Strings backends;
  int gpus = 0;
};

// Gives each build its label and says whether it gates. `probes` follow `config.builds`.
void label_builds(const Config& config, std::vector<Probe>& probes);

// The cells of one build, including those that must be skipped.
std::vector<Cell> plan_cells(const Config& config, const Probe& probe, const std::vector<int>& worlds);

// Whether a GPU build is worth installing: the user asked for NCCL, and the machine has NVIDIA's driver.
bool wants_gpu_build(const Config& config);

}  // namespace rankdiff
