// Collectives and their gradients (rules C1 to C8, G2 and G3), in list form. A tensor form is the same
// collective with its list concatenated or stacked; a coalesced form is several side by side.
#pragma once

#include <vector>

#include "reference/numbers/reduction.h"

namespace rankdiff {

enum class Pattern {
  broadcast,
  reduce,
  all_reduce,
  gather,
  scatter,
  all_gather,
  reduce_scatter,
  all_to_all,
  permute
};

struct Collective {
  Pattern pattern = Pattern::all_reduce;
  ReduceOp op = ReduceOp::sum;
  int root = 0;
  int shift = 1;  // in a permutation, member m sends to m + shift, round the group
};

// The pieces that each member of the group sends, or receives. The list is empty where it has no part.
using Pieces = std::vector<std::vector<Tensor>>;

constexpr bool reduces(Pattern pattern) {
  return pattern == Pattern::reduce || pattern == Pattern::all_reduce || pattern == Pattern::reduce_scatter;
}
constexpr bool has_root(Pattern pattern) {
  return pattern == Pattern::broadcast || pattern == Pattern::reduce || pattern == Pattern::gather ||
         pattern == Pattern::scatter;
}

// How many pieces a member sends in a group of `size`.
int pieces_sent(const Collective& collective, int size, int member);

// What each member receives: the one result where no order can change it, and the legal ones (N7) otherwise.
Pieces run(const Collective& collective, const Pieces& sent);
std::vector<Pieces> legal_runs(const Collective& collective, const Pieces& sent);

// G2: the collective that carries gradients back, were the reduction a sum.
Collective adjoint(const Collective& collective);

// G2, G3: the gradient of each piece sent, given that of each piece received.
Pieces backward(const Collective& collective, const Pieces& sent, const Pieces& gradients);

// G2, G3: the backward of `backward` with respect to its gradients.
Pieces double_backward(const Collective& collective, const Pieces& sent, const Pieces& second);

}  // namespace rankdiff
