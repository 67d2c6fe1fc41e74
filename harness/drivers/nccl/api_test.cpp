// Holds rankdiff's own declarations of CUDA and NCCL against the toolkit's headers, and finds each name in
// its libraries.
#include "harness/drivers/nccl/api.h"

#include <cuda.h>
#include <gtest/gtest.h>
#include <nccl.h>

#include <algorithm>

#include "kernels/cuda/driver_api.h"

namespace rankdiff::nccl {
namespace {

// Pointers and integers of one size travel alike.
template <typename T>
std::string kind_of() {
  return (std::is_class_v<T>            ? "struct"
          : std::is_floating_point_v<T> ? "float"
                                        : "word") +
         std::to_string(sizeof(T));  // NOLINT(bugprone-sizeof-expression): that of a pointer is meant
}

template <typename Result, typename... Arguments>
std::vector<std::string> signature_of(Result (* /*function*/)(Arguments...)) {
  return {kind_of<Result>(), kind_of<Arguments>()...};
}

#define RANKDIFF_EXPECT_SAME(name, ...)                                                                    \
  EXPECT_EQ(signature_of(decltype (&(name))()), signature_of(cuda::Function<int, __VA_ARGS__>::Pointer())) \
      << #name;                                                                                            \
  EXPECT_TRUE(loaded.name) << #name;

TEST(Declarations, AreThoseOfCuda) {
  const cuda::DriverApi loaded{cuda::open_library(RANKDIFF_CUDA_STUB)};
  RANKDIFF_CUDA_FUNCTIONS(RANKDIFF_EXPECT_SAME)
  EXPECT_EQ(cuda::kOutOfMemory, CUDA_ERROR_OUT_OF_MEMORY);
  EXPECT_EQ(cuda::kNotReady, CUDA_ERROR_NOT_READY);
  EXPECT_EQ(cuda::kMultiprocessorCount, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
  EXPECT_EQ(cuda::kNativeAtomics, CU_DEVICE_P2P_ATTRIBUTE_NATIVE_ATOMIC_SUPPORTED);
  EXPECT_EQ(cuda::kNonBlockingStream, CU_STREAM_NON_BLOCKING);
  EXPECT_EQ(cuda::kThreadLocalCapture, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL);
}

#define RANKDIFF_EXPECT_PLACE(list, name) EXPECT_EQ(std::ranges::find(list, #name) - (list).begin(), name)

TEST(Declarations, AreThoseOfNccl) {
  const Library loaded{cuda::open_library(RANKDIFF_NCCL_LIBRARY)};
  RANKDIFF_NCCL_FUNCTIONS(RANKDIFF_EXPECT_SAME)
  EXPECT_STREQ(loaded.ncclGetErrorString(ncclSuccess), "no error");
  EXPECT_TRUE(loaded.ncclGetLastError && loaded.ncclGroupStart && loaded.ncclGroupEnd);
  RANKDIFF_EXPECT_PLACE(kTypes, ncclInt8);
  RANKDIFF_EXPECT_PLACE(kTypes, ncclUint8);
  RANKDIFF_EXPECT_PLACE(kTypes, ncclInt32);
  RANKDIFF_EXPECT_PLACE(kTypes, ncclUint32);
  RANKDIFF_EXPECT_PLACE(kTypes, ncclInt64);
  RANKDIFF_EXPECT_PLACE(kTypes, ncclUint64);
  RANKDIFF_EXPECT_PLACE(kTypes, ncclFloat16);
  RANKDIFF_EXPECT_PLACE(kTypes, ncclFloat32);
  RANKDIFF_EXPECT_PLACE(kTypes, ncclFloat64);
  RANKDIFF_EXPECT_PLACE(kTypes, ncclBfloat16);
  RANKDIFF_EXPECT_PLACE(kTypes, ncclFloat8e4m3);
  RANKDIFF_EXPECT_PLACE(kTypes, ncclFloat8e5m2);
  RANKDIFF_EXPECT_PLACE(kOps, ncclSum);
  RANKDIFF_EXPECT_PLACE(kOps, ncclProd);
  RANKDIFF_EXPECT_PLACE(kOps, ncclMax);
  RANKDIFF_EXPECT_PLACE(kOps, ncclMin);
  RANKDIFF_EXPECT_PLACE(kOps, ncclAvg);
  EXPECT_EQ(kUnhandledCudaError, ncclUnhandledCudaError);
  EXPECT_EQ(kInvalidArgument, ncclInvalidArgument);
  EXPECT_EQ(kInvalidUsage, ncclInvalidUsage);
  EXPECT_EQ(kScalarOnDevice, ncclScalarDevice);
  EXPECT_EQ(kScalarOnHost, ncclScalarHostImmediate);
  EXPECT_EQ(kSymmetricWindow, NCCL_WIN_COLL_SYMMETRIC);
}

}  // namespace
}  // namespace rankdiff::nccl
