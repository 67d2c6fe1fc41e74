// Where the specification lets a framework refuse a collective, and where it must.
#include "cases/core/backend.h"
#include "cases/suites/collective/collective.h"

namespace rankdiff {
namespace {

bool documents_complex(const Case& c) {
  static const Strings ops = {
      "all_reduce", "all_reduce_coalesced", "all_gather",       "all_gather_coalesced",
      "scatter",    "all_to_all",           "all_to_all_single"};
  return c["entry"] == "function" && contains(ops, c["op"]);
}

void consider_type(Plan& plan, const Case& c, const Conventions& conventions, DType dtype) {
  consider_dtype(plan, conventions, dtype);
  plan.may_refuse_if(dtype == DType::c64 && !(conventions.api == Api::torch && documents_complex(c)),
                     "B3: this call does not promise complex types");
  if (!operation_of(c).reduces()) return;
  consider_reduction(plan, conventions, reduce_op_of(c), dtype);
  if (!is_defined(reduce_op_of(c), dtype)) {
    const bool combines = group_size(c) > 1 && element_count(c.shape()) > 0;
    const std::string reason = "N6: the reduction has no meaning for this type";
    plan.may_refuse_if(!combines, reason);
    plan.must_refuse_if(combines, reason);
  }
}

}  // namespace

void consider_collective_refusals(Plan& plan, const Case& c, const Conventions& conventions) {
  const Operation& op = operation_of(c);
  const std::string& entry = c["entry"];
  plan.must_refuse_if(c.gives("invalid"), "C11: the call has a wrong " + c["invalid"]);
  if (c["group"] == "raw" && conventions.api == Api::torch) {
    const bool by_global_rank = entry == "function" && op.names_peers() && c["addressing"] == "global";
    const bool needs_registry =
        returns_results(entry) || op.name == "batch_isend_irecv" ||
        (entry == "function" && (op.name == "send" || (op.form == Form::barrier && conventions.on_gpu())));
    if (by_global_rank || needs_registry)
      plan.allowed_refusals.push_back(
          {"B4: a raw group has no global ranks and no registered name", "", true});
  }
  if (op.form == Form::barrier) return;
  plan.may_refuse_if(conventions.on_gpu() && op.name == "all_gather_coalesced",
                     "B2: ProcessGroupNCCL has no coalesced all-gather of lists");

  plan.may_refuse_if(
      !conventions.rules().has_empty_parts && (element_count(c.shape()) == 0 || c["splits"] == "uneven"),
      "P1: a piece may have no element");
  consider_type(plan, c, conventions, c.dtype());
  if (c.gives("dtype2")) consider_type(plan, c, conventions, c.dtype("dtype2"));
  plan.may_refuse_if(c.stated_dtype("dtype2").value_or(c.dtype()) != c.dtype() ||
                         c.stated_dtype("out_dtype").value_or(c.dtype()) != c.dtype(),
                     "C10: the buffers differ in type");
  plan.may_refuse_if(c["layout"] == "strided" || c["layout"] == "transposed",
                     "M2: a buffer may not be contiguous");
  plan.may_refuse_if(c["splits"] == "uneven" && op.pattern == Pattern::reduce_scatter,
                     "C6: uneven pieces are not promised");
  if (entry == "functional") {
    const bool concatenates =
        op.pattern == Pattern::gather || op.pattern == Pattern::scatter || op.pattern == Pattern::all_gather;
    plan.may_refuse_if(op.pattern == Pattern::all_gather && c["dim"] != "0",
                       "C9: only gather_dim 0 is promised");
    plan.may_refuse_if(concatenates && c.shape().empty(), "C9: scalars cannot be concatenated");
  }
  plan.may_refuse_if(order_of(c) > 0 && reduce_op_of(c) != ReduceOp::sum,
                     "G3: only a sum promises a gradient", "results[0]");
  plan.may_refuse_if(order_of(c) == 2, "G2: collectives do not promise a double backward", "input_grads[0]");
}

}  // namespace rankdiff
