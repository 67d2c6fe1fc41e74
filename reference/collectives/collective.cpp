#include "reference/collectives/collective.h"

#include <algorithm>
#include <functional>
#include <stdexcept>

#include "reference/numbers/arithmetic.h"

namespace rankdiff {
namespace {

using Reducer = std::function<Tensor(const std::vector<Tensor>&)>;

// The same piece of every member.
std::vector<Tensor> column(const Pieces& sent, std::size_t piece) {
  std::vector<Tensor> result;
  for (const std::vector<Tensor>& list : sent) result.push_back(list.at(piece));
  return result;
}

std::vector<Tensor> received_by(int member, const Collective& collective, const Pieces& sent,
                                const Reducer& reduced) {
  const int size = static_cast<int>(sent.size());
  const bool is_root = member == collective.root;
  using List = std::vector<Tensor>;
  switch (collective.pattern) {
    case Pattern::broadcast: return sent.at(collective.root);                                   // C1
    case Pattern::reduce: return is_root ? List{reduced(column(sent, 0))} : List{};             // C2
    case Pattern::all_reduce: return {reduced(column(sent, 0))};                                // C3
    case Pattern::gather: return is_root ? column(sent, 0) : List{};                            // C4
    case Pattern::scatter: return {sent.at(collective.root).at(member)};                        // C4
    case Pattern::all_gather: return column(sent, 0);                                           // C5
    case Pattern::reduce_scatter: return {reduced(column(sent, member))};                       // C6
    case Pattern::all_to_all: return column(sent, member);                                      // C7
    case Pattern::permute: return sent.at(((member - collective.shift) % size + size) % size);  // C8
  }
  throw std::logic_error("unknown pattern");
}

Pieces run_with(const Collective& collective, const Pieces& sent, const Reducer& reduced) {
  Pieces received;
  for (int member = 0; member < std::ssize(sent); ++member) {
    received.push_back(received_by(member, collective, sent, reduced));
  }
  return received;
}

// G3: scales each piece by the derivative of the reduction with respect to the piece sent in its place.
Pieces weighted(const Collective& collective, const Pieces& sent, Pieces pieces) {
  if (!reduces(collective.pattern) || collective.op == ReduceOp::sum) return pieces;
  for (std::size_t member = 0; member < pieces.size(); ++member) {
    for (std::size_t i = 0; i < pieces[member].size(); ++i) {
      Tensor& piece = pieces[member][i];
      if (collective.op == ReduceOp::avg) {
        for (Bits& element : piece.elements) element = divide(piece.dtype, element, std::ssize(sent));
      } else {
        piece = multiply(piece, reduction_derivative(collective.op, column(sent, i), member));
      }
    }
  }
  return pieces;
}

}  // namespace

int pieces_sent(const Collective& collective, int size, int member) {
  switch (collective.pattern) {
    case Pattern::broadcast: return member == collective.root ? 1 : 0;
    case Pattern::scatter: return member == collective.root ? size : 0;
    case Pattern::reduce_scatter:
    case Pattern::all_to_all: return size;
    default: return 1;
  }
}

Pieces run(const Collective& collective, const Pieces& sent) {
  return run_with(collective, sent, [&](const auto& terms) { return reduce(collective.op, terms); });
}

std::vector<Pieces> legal_runs(const Collective& collective, const Pieces& sent) {
  if (!reduces(collective.pattern)) return {run(collective, sent)};
  std::vector<std::vector<Tensor>> legal;  // by piece
  std::size_t most = 0;
  for (std::size_t piece = 0; piece < sent.at(0).size(); ++piece) {
    most = std::max(most, legal.emplace_back(legal_reductions(collective.op, column(sent, piece))).size());
  }
  std::vector<Pieces> runs;
  for (std::size_t outcome = 0; outcome < most; ++outcome) {
    std::size_t next = 0;  // members take the pieces in order, or all take the only one
    runs.push_back(run_with(collective, sent, [&](const auto&) {
      const std::vector<Tensor>& results = legal[next++ % legal.size()];
      return results[outcome % results.size()];
    }));
  }
  return runs;
}

Collective adjoint(const Collective& collective) {
  Collective result{collective.pattern, ReduceOp::sum, collective.root, -collective.shift};
  switch (collective.pattern) {
    case Pattern::broadcast: result.pattern = Pattern::reduce; break;
    case Pattern::reduce: result.pattern = Pattern::broadcast; break;
    case Pattern::gather: result.pattern = Pattern::scatter; break;
    case Pattern::scatter: result.pattern = Pattern::gather; break;
    case Pattern::all_gather: result.pattern = Pattern::reduce_scatter; break;
    case Pattern::reduce_scatter: result.pattern = Pattern::all_gather; break;
    default: break;
  }
  return result;
}

Pieces backward(const Collective& collective, const Pieces& sent, const Pieces& gradients) {
  return weighted(collective, sent, run(adjoint(collective), gradients));
}

Pieces double_backward(const Collective& collective, const Pieces& sent, const Pieces& second) {
  return run(adjoint(adjoint(collective)), weighted(collective, sent, second));
}

}  // namespace rankdiff
