// Where frameworks differ in what they promise (rules P1 to P3).
#pragma once

namespace rankdiff {

struct FrameworkRules {
  bool has_empty_parts;    // P1: whether a rank may hold, or send, a tensor without elements
  bool has_negative_dims;  // P1: whether a shard's dimension may count from the back
  bool broadcasts_source;  // P2: whether distributing takes one rank's tensor, and not each rank's own
  bool pads_with_zeros;    // P3: whether Replicate becomes Partial(sum) by zeros, and not by division
};

inline constexpr FrameworkRules kTorchRules{true, true, true, false};
inline constexpr FrameworkRules kPaddleRules{false, false, false, true};

}  // namespace rankdiff
