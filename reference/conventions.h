// Where frameworks differ in what they promise (rules P1 to P5).
#pragma once

namespace rankdiff {

struct FrameworkRules {
  bool broadcasts_source;     // P2: whether distributing takes one rank's tensor, and not each rank's own
  const char* requires_grad;  // how a program asks whether `output` takes a gradient
};

inline constexpr FrameworkRules kTorchRules{true, "output.requires_grad"};
inline constexpr FrameworkRules kPaddleRules{false, "not output.stop_gradient"};

}  // namespace rankdiff
