// The part of CUDA's driver API that rankdiff calls, declared here so that it builds without the toolkit.
// Handles and device addresses are all `void*`. A test holds each line against cuda.h.
#pragma once

#include <cstddef>

#include "kernels/cuda/library.h"

#define RANKDIFF_CUDA_FUNCTIONS(X)                                                                      \
  X(cuInit, unsigned)                                                                                   \
  X(cuDriverGetVersion, int*)                                                                           \
  X(cuGetErrorName, int, const char**)                                                                  \
  X(cuDeviceGetCount, int*)                                                                             \
  X(cuDeviceGet, int*, int)                                                                             \
  X(cuDeviceGetName, char*, int, int)                                                                   \
  X(cuDeviceGetUuid_v2, void*, int)                                                                     \
  X(cuDeviceGetAttribute, int*, int, int)                                                               \
  X(cuDeviceGetP2PAttribute, int*, int, int, int)                                                       \
  X(cuDevicePrimaryCtxRetain, void**, int)                                                              \
  X(cuCtxSetCurrent, void*)                                                                             \
  X(cuStreamCreate, void**, unsigned)                                                                   \
  X(cuStreamQuery, void*)                                                                               \
  X(cuStreamSynchronize, void*)                                                                         \
  X(cuStreamBeginCapture_v2, void*, int)                                                                \
  X(cuStreamEndCapture, void*, void**)                                                                  \
  X(cuGraphInstantiateWithFlags, void**, void*, unsigned long long)                                     \
  X(cuGraphLaunch, void*, void*)                                                                        \
  X(cuGraphExecDestroy, void*)                                                                          \
  X(cuGraphDestroy, void*)                                                                              \
  X(cuMemAlloc_v2, void**, std::size_t)                                                                 \
  X(cuMemFree_v2, void*)                                                                                \
  X(cuMemcpyAsync, void*, const void*, std::size_t, void*)                                              \
  X(cuModuleLoadData, void**, const void*)                                                              \
  X(cuModuleGetFunction, void**, void*, const char*)                                                    \
  X(cuLaunchKernel, void*, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, void*, \
    void**, void**)

namespace rankdiff::cuda {

inline constexpr int kOutOfMemory = 2;
inline constexpr int kNotReady = 600;
inline constexpr int kMultiprocessorCount = 16;
inline constexpr int kNativeAtomics = 3;
inline constexpr unsigned kNonBlockingStream = 1;
inline constexpr int kThreadLocalCapture = 1;

struct DriverApi {
  void* library;
#define RANKDIFF_MEMBER(name, ...) Function<int, __VA_ARGS__> name{library, #name};
  RANKDIFF_CUDA_FUNCTIONS(RANKDIFF_MEMBER)
#undef RANKDIFF_MEMBER
};

}  // namespace rankdiff::cuda
