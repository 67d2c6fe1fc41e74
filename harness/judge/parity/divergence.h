// Finds where a parallelised model first parts from the whole one, in one trial (rule U6).
#pragma once

#include "cases/model/own_case.h"
#include "harness/judge/parity/measure.h"

namespace rankdiff {

struct Divergence {
  Measure first;
  std::vector<int> ranks;
  std::string mistake;
  Strings comes_from;  // for the gradient of an output: the layers whose backward gave it
  // Whether rounding could have done it, as when it decides between two experts for one token.
  bool may_be_rounding = false;
  std::size_t results_off = 0;  // how many losses, gradients and updates of that step are wrong
};

struct TrialReport {
  DType dtype = DType::f32;
  bool is_mixed = false;
  std::optional<Divergence> divergence;
  std::vector<LayerError> layers;  // of the step that diverges, or else of the last
  std::size_t compared = 0;
  std::size_t parameters_compared = 0;
  Strings unmatched;       // the layers and parameters of which some tensor was not compared
  double sensitivity = 0;  // the smallest relative error that shows in the median gradient; 0 without one
};

TrialReport report_on(const ParityTrial& trial);

}  // namespace rankdiff
