// The part of NCCL's API that rankdiff calls, declared here so that it builds without nccl.h and loads any
// version. A test holds each line against the header.
#pragma once

#include <array>
#include <string_view>

#include "kernels/cuda/library.h"

#define RANKDIFF_NCCL_FUNCTIONS(X)                                              \
  X(ncclGetVersion, int*)                                                       \
  X(ncclGetUniqueId, UniqueId*)                                                 \
  X(ncclCommInitRank, void**, int, UniqueId, int)                               \
  X(ncclCommAbort, void*)                                                       \
  X(ncclCommGetAsyncError, void*, int*)                                         \
  X(ncclMemAlloc, void**, std::size_t)                                          \
  X(ncclMemFree, void*)                                                         \
  X(ncclCommRegister, void*, void*, std::size_t, void**)                        \
  X(ncclCommDeregister, void*, void*)                                           \
  X(ncclCommWindowRegister, void*, void*, std::size_t, void**, int)             \
  X(ncclCommWindowDeregister, void*, void*)                                     \
  X(ncclRedOpCreatePreMulSum, int*, void*, int, int, void*)                     \
  X(ncclRedOpDestroy, int, void*)                                               \
  X(ncclAllReduce, const void*, void*, std::size_t, int, int, void*, void*)     \
  X(ncclReduceScatter, const void*, void*, std::size_t, int, int, void*, void*) \
  X(ncclReduce, const void*, void*, std::size_t, int, int, int, void*, void*)   \
  X(ncclBroadcast, const void*, void*, std::size_t, int, int, void*, void*)     \
  X(ncclGather, const void*, void*, std::size_t, int, int, void*, void*)        \
  X(ncclScatter, const void*, void*, std::size_t, int, int, void*, void*)       \
  X(ncclAllGather, const void*, void*, std::size_t, int, void*, void*)          \
  X(ncclAlltoAll, const void*, void*, std::size_t, int, void*, void*)           \
  X(ncclSend, const void*, std::size_t, int, int, void*, void*)                 \
  X(ncclRecv, void*, std::size_t, int, int, void*, void*)

namespace rankdiff::nccl {

// Each in the order of its enumeration.
inline constexpr std::array<std::string_view, 12> kTypes = {
    "ncclInt8",    "ncclUint8",   "ncclInt32",   "ncclUint32",   "ncclInt64",      "ncclUint64",
    "ncclFloat16", "ncclFloat32", "ncclFloat64", "ncclBfloat16", "ncclFloat8e4m3", "ncclFloat8e5m2"};
inline constexpr std::array<std::string_view, 5> kOps = {"ncclSum", "ncclProd", "ncclMax", "ncclMin",
                                                         "ncclAvg"};

inline constexpr int kUnhandledCudaError = 1;
inline constexpr int kInvalidArgument = 4;
inline constexpr int kInvalidUsage = 5;
inline constexpr int kScalarOnDevice = 0;
inline constexpr int kScalarOnHost = 1;
inline constexpr int kSymmetricWindow = 1;

struct UniqueId {
  std::array<char, 128> bytes;
};

struct Library {
  void* handle;
  cuda::Function<const char*, int> ncclGetErrorString{handle, "ncclGetErrorString"};
  cuda::Function<const char*, void*> ncclGetLastError{handle, "ncclGetLastError"};
  cuda::Function<int> ncclGroupStart{handle, "ncclGroupStart"};
  cuda::Function<int> ncclGroupEnd{handle, "ncclGroupEnd"};
#define RANKDIFF_MEMBER(name, ...) cuda::Function<int, __VA_ARGS__> name{handle, #name};
  RANKDIFF_NCCL_FUNCTIONS(RANKDIFF_MEMBER)
#undef RANKDIFF_MEMBER
};

}  // namespace rankdiff::nccl
