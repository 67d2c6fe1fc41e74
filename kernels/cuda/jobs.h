// The work of the CUDA kernels. A job is called once for each thread of a grid. Both nvcc and the host
// compiler build this file, so that a machine without a GPU tests the very code that a GPU runs.
#pragma once

#include <cstdint>

#include "reference/numbers/patterns.h"

#ifdef __CUDACC__
#define RANKDIFF_SHARED __host__ __device__
#else
#define RANKDIFF_SHARED
#endif

namespace rankdiff::cuda {

struct Thread {
  std::uint64_t index;
  std::uint64_t count;
};

// What one thread loads or stores at once.
struct __attribute__((aligned(kTableStep), may_alias)) Block {
  std::uint64_t low, high;
};

// A stretch of memory, and the stream of rule I8 that belongs there. The table is aligned to a block.
struct Stretch {
  std::uint8_t* data;
  std::uint64_t size;
  const std::uint8_t* table;
  std::uint32_t seed;

  // Misaligned memory, and the tail, go byte by byte.
  [[nodiscard]] RANKDIFF_SHARED std::uint64_t blocks() const {
    return reinterpret_cast<std::uintptr_t>(data) % sizeof(Block) == 0 ? size / sizeof(Block) : 0;
  }
  [[nodiscard]] RANKDIFF_SHARED Block& block(std::uint64_t index) const {
    return reinterpret_cast<Block*>(data)[index];
  }
  [[nodiscard]] RANKDIFF_SHARED Block wanted_block(std::uint64_t index) const {
    return *reinterpret_cast<const Block*>(table + table_position(seed, index * sizeof(Block)));
  }
  [[nodiscard]] RANKDIFF_SHARED std::uint8_t wanted_byte(std::uint64_t index) const {
    return table[table_position(seed, index)];
  }
};

struct Generate {
  static constexpr const char* kName = "generate";
  Stretch stretch;

  RANKDIFF_SHARED void operator()(Thread thread) const {
    const std::uint64_t blocks = stretch.blocks();
    for (std::uint64_t i = thread.index; i < blocks; i += thread.count)
      stretch.block(i) = stretch.wanted_block(i);
    for (std::uint64_t i = blocks * sizeof(Block) + thread.index; i < stretch.size; i += thread.count)
      stretch.data[i] = stretch.wanted_byte(i);
  }
};

struct Differences {
  unsigned long long first = ~0ULL;  // the type that CUDA's atomic functions take
  unsigned long long count = 0;

  RANKDIFF_SHARED void add(std::uint64_t position) {
    first = position < first ? position : first;
    ++count;
  }
};

struct Compare {
  static constexpr const char* kName = "compare";
  Stretch stretch;
  Differences* total;

  RANKDIFF_SHARED void operator()(Thread thread) const {
    Differences own;
    const auto check = [&](std::uint64_t byte) {
      if (stretch.data[byte] != stretch.wanted_byte(byte)) own.add(byte);
    };
    const std::uint64_t blocks = stretch.blocks();
    for (std::uint64_t i = thread.index; i < blocks; i += thread.count) {
      const Block actual = stretch.block(i);
      const Block wanted = stretch.wanted_block(i);
      if (((actual.low ^ wanted.low) | (actual.high ^ wanted.high)) == 0) continue;
      for (std::uint64_t byte = 0; byte < sizeof(Block); ++byte) check(i * sizeof(Block) + byte);
    }
    for (std::uint64_t i = blocks * sizeof(Block) + thread.index; i < stretch.size; i += thread.count)
      check(i);
    if (own.count == 0) return;
#ifdef __CUDA_ARCH__
    atomicMin(&total->first, own.first);
    atomicAdd(&total->count, own.count);
#else
    *total = {own.first < total->first ? own.first : total->first, total->count + own.count};
#endif
  }
};

}  // namespace rankdiff::cuda
