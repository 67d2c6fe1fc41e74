// The work of the CUDA kernels. A job is called once for each thread of a grid. Both nvcc and the host
// compiler build this file, so that a machine without a GPU tests the very code that a GPU runs.
#pragma once

#include <cstdint>
#include <cstring>

#include "reference/float8/float8.h"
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

// A floating format of one or two bytes, in the numbers that its conversions need.
struct NarrowFormat {
  explicit NarrowFormat(DType dtype)
      : fraction_bits(format_of(dtype).fraction_bits),
        bias(format_of(dtype).bias),
        specials(format_of(dtype).specials),
        sign(static_cast<std::uint32_t>(sign_bit(dtype))),
        top(static_cast<std::uint32_t>(largest(dtype))) {}

  int fraction_bits;
  int bias;
  Specials specials;
  std::uint32_t sign;
  std::uint32_t top;

  [[nodiscard]] RANKDIFF_SHARED std::uint32_t nan() const {
    return specials == Specials::unsigned_zero ? sign : sign - 1;
  }

  // N2 and N9, on the bits of an f32.
  [[nodiscard]] RANKDIFF_SHARED std::uint32_t narrowed(std::uint32_t bits, bool saturate) const {
    const std::uint32_t magnitude = bits & 0x7fffffff;
    if (magnitude > 0x7f800000) return nan();
    const int field = static_cast<int>(magnitude >> 23);
    const std::uint32_t significand = (magnitude & 0x7fffff) | (field == 0 ? 0 : 0x800000);
    const int above = (field == 0 ? 1 : field) - 127 + bias - 1;  // binades above the lowest normal one
    const int wanted = 23 - fraction_bits + (above < 0 ? -above : 0);
    const int dropped = wanted < 26 ? wanted : 26;
    const std::uint32_t half = 1U << (dropped - 1);
    std::uint32_t rounded = (significand + half - 1 + (significand >> dropped & 1)) >> dropped;
    rounded += above > 0 ? static_cast<std::uint32_t>(above) << fraction_bits : 0;
    if (rounded > top && !saturate && specials != Specials::ieee) return nan();
    if (rounded > top) rounded = saturate ? top : top + 1;
    return rounded == 0 && specials == Specials::unsigned_zero ? 0 : rounded | (bits >> 31) * sign;
  }

  // Exact. Only for fp8, whose every step is a normal f32.
  [[nodiscard]] RANKDIFF_SHARED float widened(std::uint32_t bits) const {
    const auto as_float = [](std::uint32_t word) {
      float value = 0;
      std::memcpy(&value, &word, sizeof value);
      return value;
    };
    const std::uint32_t magnitude = bits & (sign - 1);
    const float direction = (bits & sign) != 0 ? -1.0F : 1.0F;
    if (specials == Specials::ieee && magnitude == top + 1) return direction * as_float(0x7f800000);
    if (magnitude > top || bits == nan()) return as_float(0x7fc00000);
    const std::uint32_t one = 1U << fraction_bits;
    const std::uint32_t field = magnitude >> fraction_bits;
    const float step = as_float(((field == 0 ? 1 : field) + 127 - bias - fraction_bits) << 23);
    return direction * step * static_cast<float>(magnitude % one + (field == 0 ? 0 : one));
  }
};

// From the bits of f32 to packed elements of the format.
struct Narrow {
  static constexpr const char* kName = "narrow";
  const std::uint32_t* values;
  std::uint64_t count;
  NarrowFormat format;
  bool saturate;
  void* out;

  RANKDIFF_SHARED void operator()(Thread thread) const {
    for (std::uint64_t i = thread.index; i < count; i += thread.count) {
      const std::uint32_t bits = format.narrowed(values[i], saturate);
      if (format.sign == 0x80) {
        static_cast<std::uint8_t*>(out)[i] = static_cast<std::uint8_t>(bits);
      } else {
        static_cast<std::uint16_t*>(out)[i] = static_cast<std::uint16_t>(bits);
      }
    }
  }
};

// `Quantized`, as it lies on the device.
struct ScaledMatrix {
  const std::uint8_t* data;
  const float* scales;
  std::uint64_t rows;
  NarrowFormat format;
};

// F3: a * b^T in f32, each element summed in order.
struct ScaledGemm {
  static constexpr const char* kName = "scaled_gemm";
  ScaledMatrix a, b;
  std::uint64_t depth;
  Unscaling unscaling;
  float* out;

  RANKDIFF_SHARED void operator()(Thread thread) const {
    const auto operand = [&](const ScaledMatrix& matrix, std::uint64_t row, std::uint64_t k) {
      return unscaled_operand(matrix.format.widened(matrix.data[row * depth + k]), matrix.scales[row],
                              unscaling);
    };
    for (std::uint64_t at = thread.index; at < a.rows * b.rows; at += thread.count) {
      const std::uint64_t row = at / b.rows;
      const std::uint64_t column = at % b.rows;
      float sum = 0;
      for (std::uint64_t k = 0; k < depth; ++k) sum += operand(a, row, k) * operand(b, column, k);
      out[at] = unscaled_sum(sum, a.scales[row], b.scales[column], unscaling);
    }
  }
};

}  // namespace rankdiff::cuda
