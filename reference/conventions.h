// Where frameworks differ in what they promise (rules P1 to P5).
#pragma once

namespace rankdiff {

struct FrameworkRules {
  bool has_empty_parts;       // P1: whether a rank may hold, or send, a tensor without elements
  bool broadcasts_source;     // P2: whether distributing takes one rank's tensor, and not each rank's own
  bool pads_with_zeros;       // P3: whether Replicate becomes Partial(sum) by zeros, and not by division
  const char* requires_grad;  // how a program asks whether `output` takes a gradient
};

inline constexpr FrameworkRules kTorchRules{true, true, false, "output.requires_grad"};
inline constexpr FrameworkRules kPaddleRules{false, false, true, "not output.stop_gradient"};

}  // namespace rankdiff
