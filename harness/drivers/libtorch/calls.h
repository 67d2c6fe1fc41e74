// The calls of the LibTorch driver, by operation or suite. The harness takes their text, and the rank their
// code.
#pragma once

// clang-format off
#define RANKDIFF_LIBTORCH_CALLS(X) \
  X(all_reduce, group->allreduce(inputs, options<c10d::AllreduceOptions>())) \
  X(broadcast, group->broadcast(inputs, options<c10d::BroadcastOptions>())) \
  X(reduce, group->reduce(inputs, options<c10d::ReduceOptions>())) \
  X(gather, group->gather(nested(outputs), inputs, options<c10d::GatherOptions>())) \
  X(scatter, group->scatter(outputs, nested(inputs), options<c10d::ScatterOptions>())) \
  X(all_gather, group->allgather(nested(outputs), inputs)) \
  X(all_gather_into_tensor, group->_allgather_base(outputs.at(0), inputs.at(0))) \
  X(all_gather_single, group->all_gather_single(outputs.at(0), inputs.at(0))) \
  X(reduce_scatter, group->reduce_scatter(outputs, nested(inputs), options<c10d::ReduceScatterOptions>())) \
  X(reduce_scatter_tensor, group->_reduce_scatter_base(outputs.at(0), inputs.at(0), options<c10d::ReduceScatterOptions>())) \
  X(reduce_scatter_single, group->reduce_scatter_single(outputs.at(0), inputs.at(0), options<c10d::ReduceScatterOptions>())) \
  X(all_to_all, group->alltoall(outputs, inputs)) \
  X(all_to_all_single, group->alltoall_base(outputs.at(0), inputs.at(0), output_splits, input_splits)) \
  X(all_reduce_coalesced, group->allreduce_coalesced(inputs, options<c10d::AllreduceCoalescedOptions>())) \
  X(all_gather_coalesced, group->allgather_coalesced(nested(outputs, 2), inputs)) \
  X(all_gather_into_tensor_coalesced, group->allgather_into_tensor_coalesced(outputs, inputs)) \
  X(all_gather_single_coalesced, group->all_gather_single_coalesced(outputs, inputs)) \
  X(reduce_scatter_tensor_coalesced, group->reduce_scatter_tensor_coalesced(outputs, inputs, options<c10d::ReduceScatterOptions>())) \
  X(reduce_scatter_single_coalesced, group->reduce_scatter_single_coalesced(outputs, inputs, options<c10d::ReduceScatterOptions>())) \
  X(send, send_from_root()) \
  X(barrier, sign_in_then_barrier()) \
  X(cast, tensors.at("input").to(dtype)) \
  X(scaled_mm, at::_scaled_mm(tensors.at("a"), tensors.at("b"), tensors.at("scale_a"), tensors.at("scale_b"), {}, {}, dtype, fast_accum))
// clang-format on
