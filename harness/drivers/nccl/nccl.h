// The bare NCCL driver. Its fork server is rankdiff itself, which then loads the library.
//
// A program is a list of steps, a line each. A place is "NAME+BYTES", from the start of a buffer's elements.
//   setenv NAME VALUE, communicator FIRST_RANK     the set-up
//   need nvlink
//   allocate NAME BYTES none|local|symmetric       with that kind of registration
//   fill PLACE BYTES TABLE SEED                    by rule I8
//   compare RESULT PLACE BYTES TABLE SEED          RESULT names the first difference
//   copy TO FROM BYTES
//   premul BITS TYPE host|device                   defines the operation `premul`
//   graph, launch                                  the steps between them are captured, and run as a graph
//   wait                                           defines `completed`
//   ncclGroupStart, ncclGroupEnd, and NCCL's calls with their arguments up to the communicator
#pragma once

#include "harness/drivers/driver.h"

namespace rankdiff {

Driver nccl_driver();

// As rankdiff's first argument, it makes the process a fork server.
inline constexpr std::string_view kServeNccl = "--serve-nccl";
int serve_nccl(const Strings& arguments);

// "ncclFloat32". A type that NCCL lacks keeps rankdiff's name.
std::string nccl_dtype_name(DType dtype);
// "ncclSum". Empty if there is none.
std::string nccl_op_name(ReduceOp op);

Program nccl_collective_program(const Call& call);
Program nccl_transfer_program(const Call& call);

}  // namespace rankdiff
