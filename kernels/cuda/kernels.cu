// The kernels that device.cpp loads, each under its job's name.
#include "kernels/cuda/jobs.h"

namespace rankdiff::cuda {
namespace {

__device__ Thread this_thread() {
  return {std::uint64_t{blockIdx.x} * blockDim.x + threadIdx.x, std::uint64_t{gridDim.x} * blockDim.x};
}

}  // namespace

extern "C" __global__ void generate(Generate job) { job(this_thread()); }
extern "C" __global__ void compare(Compare job) { job(this_thread()); }

}  // namespace rankdiff::cuda
