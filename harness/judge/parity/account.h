// What the two sides of a parity case say beside their tensors, which they report as "/STEP/KIND/NAME".
#pragma once

#include <map>

#include "cases/model/text.h"

namespace rankdiff {

struct ParityAccount {
  std::map<std::string, std::string> ties;  // for each name of a parameter that has several, another

  // From the whole model.
  std::map<std::string, double> floors;  // by tensor: the norm of how far noise moves it
  // For an output or the loss: what it was computed from directly, as "output/NAME" or "initial/NAME".
  std::map<std::string, Strings> sources;
  bool repeats = false;           // whether a second run gave the same bits
  bool holds_statistics = false;  // whether BatchNorm was kept to its running statistics

  // From the ranks.
  std::vector<int> data;  // the mesh dimensions over which the batch is split
  Strings mesh_names;
  bool asks_for_16_bits = false;  // whether a policy or a hook reduces gradients in 16 bits
};

}  // namespace rankdiff
