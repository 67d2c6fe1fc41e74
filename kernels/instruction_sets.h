// Which of Highway's targets this machine can run. The self-contained program asks here, since Debian has
// Highway's own answer only as a shared library.
#pragma once

#include <hwy/targets.h>

#if HWY_ARCH_X86
#include <cpuid.h>
#endif

namespace rankdiff::kernels {

// Beyond the compiler's baseline, only x86's targets up to plain AVX-512 are detected.
inline std::int64_t instruction_sets() {
  std::int64_t sets = HWY_STATIC_TARGET;
#if HWY_ARCH_X86
  if (!__builtin_cpu_supports("ssse3")) return sets;
  sets |= HWY_SSSE3;
  if (!__builtin_cpu_supports("sse4.1") || !__builtin_cpu_supports("sse4.2") ||
      !__builtin_cpu_supports("pclmul") || !__builtin_cpu_supports("aes"))
    return sets;
  sets |= HWY_SSE4;
  unsigned features = 0;
  unsigned unused = 0;
  __get_cpuid(1, &unused, &unused, &features, &unused);  // clang's builtin does not know F16C
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("bmi") || !__builtin_cpu_supports("bmi2") ||
      !__builtin_cpu_supports("fma") || (features & bit_F16C) == 0)
    return sets;
  sets |= HWY_AVX2;
  if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") &&
      __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw") &&
      __builtin_cpu_supports("avx512cd"))
    sets |= HWY_AVX3;
#endif
  return sets;
}

}  // namespace rankdiff::kernels
