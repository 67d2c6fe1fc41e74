// The keys `compile`, `dynamic` and `warmup`, for the suites whose call torch.compile can trace.
#pragma once

#include "cases/core/suite.h"

namespace rankdiff {

// Compiled cases are slow, so a tier takes a fixed number of them: those that meet the most pairs of values.
struct CompiledSample {
  Listing::Part part;
  int world;
  int count;
  // Each key with its values, as "R|S0". The values of `dynamic` and `warmup` go without saying.
  std::vector<Setting> choices;
};

// The suite with the three keys behind its own, rules J1 and J2 in its plans, and the samples in its list.
// Its program must call what `compile_call` gives, and keep the second result as `is_compiled`. The buffers
// and arguments of a warm-up are those of another case, with "warmup_" before their names.
Suite with_compiled_cases(Suite suite, std::vector<CompiledSample> samples);

// Samples on the meshes 2 and 2x2. `choices` hold on both; `placements` are those of one mesh dimension.
// The number of cases is in proportion to `weight`.
std::vector<CompiledSample> compiled_mesh_samples(const std::vector<Setting>& choices,
                                                  const std::vector<Setting>& placements, int weight);

}  // namespace rankdiff
