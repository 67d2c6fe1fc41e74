#include "cases/core/backend.h"

namespace rankdiff {

void consider_dtype(Plan& plan, const Conventions& conventions, DType dtype) {
  plan.may_refuse_if(dtype == DType::i16 || is_fp8(dtype),
                     "B1: " + conventions.backend + " need not carry this type");
}

void consider_reduction(Plan& plan, const Conventions& conventions, ReduceOp op, DType dtype) {
  const bool nccl = conventions.on_gpu();
  plan.may_refuse_if(op == ReduceOp::avg && (!nccl || is_integral(dtype)),
                     "B2: only NCCL promises an average, of floats");
  plan.may_refuse_if(is_bitwise(op) && nccl, "B2: NCCL has no bitwise reductions");
  plan.may_refuse_if(op == ReduceOp::prod && dtype == DType::c64,
                     "B2: no backend promises a complex product");
}

}  // namespace rankdiff
