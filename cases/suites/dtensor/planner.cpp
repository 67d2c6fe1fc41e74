#include "cases/suites/dtensor/planner.h"

#include <algorithm>
#include <numeric>

#include "cases/core/backend.h"
#include "cases/core/gpu_rounding.h"
#include "cases/core/notation.h"
#include "reference/numbers/arithmetic.h"

namespace rankdiff {
namespace {

// The sizes of the mesh dimensions that have several terms, whose operation passes the test.
template <typename Test>
std::vector<int> partial_sizes(const Mesh& mesh, const Placements& placements, const Test& test) {
  std::vector<int> sizes;
  for (std::size_t i = 0; i < placements.size(); ++i) {
    const auto* partial = std::get_if<Partial>(&placements[i]);
    if (partial != nullptr && mesh.shape[i] > 1 && test(partial->op))
      sizes.push_back(static_cast<int>(mesh.shape[i]));
  }
  return sizes;
}

// A framework may divide by each of the sizes in turn, or by their product.
std::set<int> divisors_of(const std::vector<int>& sizes) {
  std::set<int> divisors(sizes.begin(), sizes.end());
  divisors.insert(std::accumulate(sizes.begin(), sizes.end(), 1, std::multiplies()));
  return divisors;
}

bool any_reciprocal_rounds(DType dtype, const std::set<int>& divisors) {
  return std::ranges::any_of(divisors, [&](int count) { return reciprocal_rounds(dtype, count); });
}

// The operation of the first mesh dimension that has several terms.
ReduceOp combining_op(const DistTensor& tensor) {
  for (std::size_t i = 0; i < tensor.placements.size(); ++i) {
    if (is_partial(tensor.placements[i]) && tensor.mesh.shape[i] > 1)
      return std::get<Partial>(tensor.placements[i]).op;
  }
  return ReduceOp::sum;
}

}  // namespace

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

const DistTensor* DTensorPlanner::partial_behind(const std::string& name) const {
  const auto source = partials_.find(name == "output"       ? "input"
                                     : name == "input_grad" ? "gradient"
                                                            : "second");
  return source == partials_.end() ? nullptr : &source->second;
}

// R2, R5: the types in which its collectives may run.
std::vector<DType> DTensorPlanner::types_on_the_way_to(const std::string& name) const {
  const DType forward = case_.stated_dtype("forward_dtype").value_or(dtype);
  const DType backward = case_.stated_dtype("backward_dtype").value_or(dtype);
  if (name == "output" || name == "input_grad") return {name == "output" ? forward : backward};
  const std::set<DType> all = {dtype, forward, backward};
  return {all.begin(), all.end()};
}

void DTensorPlanner::allow_for_gpu(Expected& expected, const std::string& name,
                                   const Placements& placements) const {
  const DistTensor* source = partial_behind(name);
  // Only local_map has `out`, and its output alone is more than its input.
  const bool is_passed_on = spread_ == 1 || (name == "output" && !case_.has("out"));
  for (const DType working : types_on_the_way_to(name)) {
    if (squared && name != "output" && any_reciprocal_rounds(working, divisors_)) return leave_open(expected);
    if (source != nullptr && source->placements != placements) {
      const ReduceOp op = combining_op(*source);
      const std::vector<Tensor> terms =
          terms_of(source->dtype() == working ? *source : cast(*source, working));
      const std::vector<int> averaged =
          partial_sizes(mesh, source->placements, [](ReduceOp one) { return one == ReduceOp::avg; });
      const bool takes_steps = partial_sizes(mesh, source->placements, is_linear).size() > 1;
      if (takes_steps && any_reciprocal_rounds(working, divisors_of(averaged))) return leave_open(expected);
      if (!takes_steps)
        (is_passed_on ? allow_gpu_reduction : leave_open_where_gpu_rounds)(expected, op, terms);
    }
    // A new Partial(sum) may hold the value divided by its number of ranks.
    const std::vector<int> summed =
        partial_sizes(mesh, placements, [](ReduceOp one) { return one == ReduceOp::sum; });
    if (spread_ == 1 || !any_reciprocal_rounds(working, divisors_of(summed))) continue;
    if (summed.size() > 1) return leave_open(expected);
    allow_gpu_division(expected, working, summed.at(0));
  }
}

Expected DTensorPlanner::expectation(const std::string& name, Tensor value,
                                     const Placements& placements) const {
  Expected expected{{std::move(value)}, signed_zero_};
  if (const DistTensor* source = partial_behind(name)) {
    expected.terms = terms_of(*source);
    expected.op = partial_ops(source->placements).at(0);
  }
  if (conventions_.on_gpu()) allow_for_gpu(expected, name, placements);
  return expected;
}

Expected& DTensorPlanner::expect(const std::string& name, const std::string& rule, const DistTensor& tensor,
                                 Holder holder, const Placements& like) {
  const bool is_open = holder == Holder::any_dtensor || has_partial(like);
  LogicalCheck check{mesh,
                     tensor.placements,
                     {},
                     expectation(name, logical_value(tensor), is_open ? Placements() : tensor.placements),
                     holder == Holder::plain};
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
  divisors_.merge(divisors_of(partial_sizes(mesh, placements, is_linear)));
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

std::vector<Revision> with_gpu_revisions(std::vector<Revision> revisions) {
  revisions.push_back({.cases = "world>=7", .only_allows_more = true});
  revisions.push_back({.cases = "partial_other=1 dtype_kind=floating", .only_allows_more = true});
  return revisions;
}

}  // namespace rankdiff
