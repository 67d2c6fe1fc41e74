#include "cases/suites/collective/exchange.h"

#include <algorithm>

#include "reference/numbers/arithmetic.h"

namespace rankdiff {
namespace {

// One tensor's journey: the only one of a plain call, or one of the two of a coalesced call.
class Lane {
 public:
  Lane(const Case& c, Inputs& inputs, int index)
      : case_(c),
        op_(operation_of(c)),
        inputs_(inputs),
        size_(group_size(c)),
        collective_{op_.pattern, reduce_op_of(c), c.integer("root"), c.integer("shift")},
        dtype_(lane_dtype(c, index)),
        shape_(lane_shape(c, index)) {}

  Exchange draw() {
    const int order = order_of(case_);
    const Pieces sent = draw_for(collective_, true, false);
    const Pieces received = run(collective_, sent);
    const Placeholder zero = [&] { return filled(dtype_, shape_, 0); };
    // C2, C4: the functional calls return zeros to the members that get nothing.
    const Placeholder unsent = case_["entry"] == "functional" ? zero : nothing;
    Exchange exchange;
    exchange.inputs = as_inputs(sent, [&] { return inputs_.draw(recipe(shape_))[0]; });
    for (const Pieces& legal : rounds() ? legal_runs(collective_, sent) : std::vector<Pieces>{received}) {
      exchange.outputs.push_back(as_outputs(legal, unsent));
    }
    for (const Pieces& term : terms_of(collective_, sent))
      exchange.output_terms.push_back(as_outputs(term, unsent));
    if (order == 0) return exchange;

    const Pieces gradients = draw_for(adjoint(collective_), false, true);
    exchange.gradients = as_outputs(gradients, [&] { return inputs_.draw(recipe(shape_))[0]; });
    exchange.input_grads = as_inputs(backward(collective_, sent, chained(received, gradients)), zero);
    for (const Pieces& term : terms_of(adjoint(collective_), gradients))
      exchange.input_grad_terms.push_back(as_inputs(term, zero));
    if (order == 1) return exchange;

    const Pieces seconds = draw_for(adjoint(adjoint(collective_)), false, false);
    exchange.seconds = as_inputs(seconds, [&] { return inputs_.draw(recipe(shape_))[0]; });
    const Pieces carried = double_backward(collective_, sent, seconds);
    exchange.gradient_grads = as_outputs(chained(received, carried), nothing);
    for (const Pieces& term : terms_of(collective_, seconds))
      exchange.gradient_grad_terms.push_back(as_outputs(term, nothing));
    if (is_squared(case_))
      exchange.input_grads2 = as_inputs(backward(collective_, sent, chained(carried, gradients)), zero);
    return exchange;
  }

 private:
  using Placeholder = std::function<std::optional<Tensor>()>;
  static std::optional<Tensor> nothing() { return std::nullopt; }

  [[nodiscard]] bool rounds() const {
    return op_.reduces() && depends_on_order(values_of(case_)) && order_of(case_) == 0 &&
           !case_.gives("out_dtype");
  }

  [[nodiscard]] Recipe recipe(const Shape& shape) const {
    Recipe result{.dtype = dtype_, .shape = shape, .values = values_of(case_)};
    if (case_.gives("out_dtype")) result.exact_in = {case_.dtype("out_dtype")};
    if (op_.reduces() && !is_linear(collective_.op) && order_of(case_) > 0) result.values = Values::small;
    return result;
  }

  [[nodiscard]] Shape piece_shape(int source, int target) const {
    Shape shape = shape_;
    if (case_["splits"] == "uneven") shape.at(0) = rows_between(case_, source, target);
    return shape;
  }

  // What the members send into a collective. Gradients travel `backwards`, from target to source.
  Pieces draw_for(const Collective& collective, bool forward_values, bool backwards) {
    Pieces pieces(size_);
    for (int piece = 0; piece < size_; ++piece) {
      for (int member = 0; member < size_; ++member) {
        if (piece >= pieces_sent(collective, size_, member) || std::ssize(pieces[member]) > piece) continue;
        Recipe wanted = recipe(backwards ? piece_shape(piece, member) : piece_shape(member, piece));
        if (!forward_values && op_.reduces() && collective_.op == ReduceOp::avg) wanted.spread = size_;
        if (reduces(collective.pattern)) {
          wanted.op = collective.op;
          wanted.terms = size_;
          if (depends_on_order(wanted.values) && !rounds()) wanted.values = Values::exact;
        }
        const std::vector<Tensor> terms = inputs_.draw(wanted);
        for (int term = 0; term < wanted.terms; ++term) pieces[member + term].push_back(terms[term]);
      }
    }
    return pieces;
  }

  // For each member of a reduction, what it adds to every member's result.
  [[nodiscard]] std::vector<Pieces> terms_of(const Collective& collective, const Pieces& sent) const {
    std::vector<Pieces> terms;
    for (int source = 0; reduces(collective.pattern) && source < size_; ++source) {
      Pieces& term = terms.emplace_back(size_);
      for (int target = 0; target < size_; ++target) {
        if (collective.pattern == Pattern::reduce && target != collective.root) continue;
        term[target] = {sent[source].at(collective.pattern == Pattern::reduce_scatter ? target : 0)};
      }
    }
    return terms;
  }

  // G1, piece by piece.
  [[nodiscard]] Pieces chained(const Pieces& values, Pieces gradients) const {
    for (int member = 0; is_squared(case_) && member < size_; ++member) {
      std::ranges::transform(values[member], gradients[member], gradients[member].begin(), square_backward);
    }
    return gradients;
  }

  // C9: the tensor form of a list.
  [[nodiscard]] Tensor packed(const std::vector<Tensor>& list) const {
    return shape_.empty() || case_["form"] == "stack" ? stack(list) : concatenate(list, case_.integer("dim"));
  }

  // Every member passes as many tensors to a call that returns its results as the root does, and gets as
  // many.
  [[nodiscard]] Slots as_slots(const Pieces& pieces, bool pack, bool pad,
                               const Placeholder& placeholder) const {
    Slots slots(size_);
    for (int member = 0; member < size_; ++member) {
      const std::vector<Tensor> list = pack ? std::vector{packed(pieces[member])} : pieces[member];
      slots[member].assign(list.begin(), list.end());
      while (pad && !pack && slots[member].size() < pieces[collective_.root].size())
        slots[member].push_back(placeholder());
    }
    return slots;
  }

  [[nodiscard]] Slots as_inputs(const Pieces& pieces, const Placeholder& placeholder) const {
    const bool pack = op_.form == Form::tensors &&
                      (op_.pattern == Pattern::reduce_scatter || op_.pattern == Pattern::all_to_all);
    return as_slots(pieces, pack, returns_results(case_["entry"]) || op_.form == Form::in_place, placeholder);
  }

  [[nodiscard]] Slots as_outputs(const Pieces& pieces, const Placeholder& placeholder) const {
    const bool pack = op_.form == Form::tensors &&
                      (op_.pattern == Pattern::all_gather || op_.pattern == Pattern::all_to_all);
    return as_slots(pieces, pack, returns_results(case_["entry"]), placeholder);
  }

  const Case& case_;
  const Operation& op_;
  Inputs& inputs_;
  int size_;
  Collective collective_;
  DType dtype_;
  Shape shape_;
};

Slots interleaved(const Slots& first, const Slots& second) {
  Slots slots(first.size());
  for (std::size_t member = 0; member < first.size(); ++member) {
    for (std::size_t piece = 0; piece < first[member].size(); ++piece) {
      slots[member].push_back(first[member][piece]);
      slots[member].push_back(second[member][piece]);
    }
  }
  return slots;
}

}  // namespace

DType lane_dtype(const Case& c, int lane) {
  return lane == 1 ? c.stated_dtype("dtype2").value_or(c.dtype()) : c.dtype();
}

Shape lane_shape(const Case& c, int lane) {
  Shape shape = c.shape();
  if (lane == 1 && shape.empty()) shape = {1};
  if (lane == 1) ++shape[0];
  return shape;
}

std::int64_t rows_between(const Case& c, int source, int target) {
  const Shape shape = c.shape();
  const std::int64_t rows = shape.empty() ? 1 : shape[0];
  if (c["splits"] != "uneven") return rows;
  // Extents run from 0 to rows + 1, and differ between the two directions.
  const Pattern pattern = operation_of(c).pattern;
  const int step = pattern == Pattern::all_gather       ? source
                   : pattern == Pattern::reduce_scatter ? target
                                                        : source + 2 * target;
  return (rows + step) % (rows + 2);
}

Exchange draw_exchange(const Case& c, Inputs& inputs) {
  Exchange first = Lane(c, inputs, 0).draw();
  if (!operation_of(c).coalesced) return first;

  const Exchange second = Lane(c, inputs, 1).draw();
  Exchange both;
  for (Slots Exchange::*slots : {&Exchange::inputs, &Exchange::gradients, &Exchange::input_grads,
                                 &Exchange::seconds, &Exchange::gradient_grads, &Exchange::input_grads2}) {
    both.*slots = interleaved(first.*slots, second.*slots);
  }
  for (std::vector<Slots> Exchange::*list : {&Exchange::outputs, &Exchange::output_terms,
                                             &Exchange::input_grad_terms, &Exchange::gradient_grad_terms}) {
    const std::vector<Slots>& a = first.*list;
    const std::vector<Slots>& b = second.*list;
    for (std::size_t i = 0; i < std::max(a.size(), b.size()); ++i)
      (both.*list).push_back(interleaved(a[i % a.size()], b[i % b.size()]));
  }
  return both;
}

}  // namespace rankdiff
