#include "cases/suites/dtensor/planner.h"

#include <algorithm>

#include "cases/core/backend.h"
#include "cases/core/notation.h"
#include "reference/numbers/arithmetic.h"

namespace rankdiff {

DTensorPlanner::DTensorPlanner(const Case& c, const Conventions& conventions)
    : mesh(mesh_of(c)),
      shape(c.shape()),
      dtype(c.dtype()),
      order(order_of(c)),
      squared(is_squared(c)),
      case_(c),
      conventions_(conventions),
      inputs_(inputs_of(c)) {
  plan.buffers.resize(mesh.size());
  consider(dtype);
  if (squared) {  // adding the chain's two branches can turn a replica into a Partial
    spread();
    lose_sign_of_zero();
  }
}

Recipe DTensorPlanner::recipe() const {
  return {.dtype = dtype, .shape = shape, .values = values_of(case_), .spread = spread_};
}

DistTensor DTensorPlanner::draw(const Placements& placements, Recipe recipe, bool may_round) {
  consider(placements);
  if (has_partial(placements) && depends_on_order(recipe.values) && !may_round) recipe.values = Values::exact;
  const std::vector<ReduceOp> ops = partial_ops(placements);
  recipe.terms = term_count(mesh, placements);
  if (!ops.empty()) recipe.op = std::ranges::count(ops, ReduceOp::avg) > 0 ? ReduceOp::avg : ops[0];
  return from_terms(inputs_.draw(recipe), mesh, placements);
}

void DTensorPlanner::feed(const std::string& name, const DistTensor& tensor,
                          const std::vector<int>& writable) {
  if (has_partial(tensor.placements)) partials_[name] = tensor;
  const Side side = name == "input" ? Side::input : Side::grad;
  const bool transposed =
      case_["layout_ranks"] == "all" && layout_of(case_, side, 0, 1) == Layout::transposed;
  plan.arguments[name] =
      Argument::Table{{"placements", spell(tensor.placements)},
                      {"stride", transposed ? column_major_strides(shape) : row_major_strides(shape)},
                      {"is_even", shards_evenly(shape, mesh, tensor.placements)}};
  for (int rank = 0; rank < mesh.size(); ++rank) {
    const Layout layout = layout_of(case_, side, rank, mesh.size());
    plan.buffers[rank].push_back({name, lay_out(tensor.locals[rank], layout, rank),
                                  std::ranges::count(writable, rank) > 0, tensor.placements});
  }
}

DistTensor DTensorPlanner::feed_drawn(const std::string& name, const Placements& placements,
                                      const Recipe& recipe) {
  DistTensor tensor = draw(placements, recipe);
  feed(name, tensor);
  return tensor;
}

Expected DTensorPlanner::expectation(const std::string& name, Tensor value) const {
  Expected expected{{std::move(value)}, signed_zero_};
  const auto source = partials_.find(name == "output"       ? "input"
                                     : name == "input_grad" ? "gradient"
                                                            : "second");
  if (source != partials_.end()) {
    expected.terms = terms_of(source->second);
    expected.op = partial_ops(source->second.placements).at(0);
  }
  return expected;
}

Expected& DTensorPlanner::expect(const std::string& name, const std::string& rule, const DistTensor& tensor,
                                 Holder holder, const Placements& like) {
  LogicalCheck check{
      mesh, tensor.placements, {}, expectation(name, logical_value(tensor)), holder == Holder::plain};
  for (std::size_t i = 0; i < tensor.placements.size(); ++i) {
    check.open.push_back(holder == Holder::any_dtensor || (!like.empty() && is_partial(like[i])));
  }
  plan.checks.push_back({name, rule, std::move(check)});
  return std::get<LogicalCheck>(plan.checks.back().what).value;
}

void DTensorPlanner::expect_exactly(const std::string& name, const std::string& rule,
                                    const DistTensor& tensor) {
  plan.checks.push_back({name, rule, LabelCheck{tensor, signed_zero_}});
}

DistTensor DTensorPlanner::through_chain(const DistTensor& value, const DistTensor& gradient) const {
  if (!squared) return gradient;
  return distribute(square_backward(logical_value(value), logical_value(gradient)), mesh,
                    gradient.placements);
}

void DTensorPlanner::consider(const Placements& placements) {
  plan.must_refuse_if(mixes_partials(placements), "D6: these Partial operations do not commute");
  plan.may_refuse_if(
      !conventions_.rules().has_negative_dims && placements != with_positive_dims(placements, shape.size()),
      "P1: a dimension counts from the back");
  if (!conventions_.rules().has_empty_parts && fits(placements, shape.size()))
    plan.may_refuse_if(leaves_a_rank_empty(shape, mesh, placements), "P1: a rank would hold no element");
  for (const ReduceOp op : partial_ops(placements)) {
    plan.may_refuse_if(!is_defined(op, dtype), "N6: the reduction has no meaning for this type");
    consider_reduction(plan, conventions_, op, dtype);
  }
}

bool DTensorPlanner::can_reach(const Placements& target) {
  const bool reachable = fits(target, shape.size());
  plan.must_refuse_if(!reachable, "D2: the target shards a dimension that the tensor lacks");
  return reachable;
}

void DTensorPlanner::consider(DType carried) {
  consider_dtype(plan, conventions_, carried);
  plan.may_refuse_if(carried == DType::c64, "B3: DTensor does not promise complex types");
}

}  // namespace rankdiff
