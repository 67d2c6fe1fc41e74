// The mistakes that people make when they parallelise a model, tried on the first tensor that diverges.
#pragma once

#include "harness/judge/parity/alignment.h"

namespace rankdiff {

struct WrongTensor {
  const Alignment& alignment;
  const Mesh& mesh;
  const Strings& mesh_names;    // empty if its dimensions have none
  double allowed;               // the error that noise explains
  std::optional<Numbers> bias;  // of the layer, for its output
};

// One that leaves no more than noise unexplained, in words; or empty.
std::string mistake_behind(const WrongTensor& wrong);

}  // namespace rankdiff
