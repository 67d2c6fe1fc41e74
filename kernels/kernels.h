// Fast twins of the reference's hot loops. Each gives the reference's bits on every instruction set, and
// picks the best one that the machine has.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "reference/numbers/format.h"

namespace rankdiff::kernels {

// `random_word` at positions first, first + 1, ...
void generate(std::uint32_t seed, std::uint32_t first, std::span<std::uint32_t> words);

// From the bits of f32 to those of f16, bf16 or an fp8 format: `cast`, or `saturating_cast`. `out` takes
// packed elements.
void narrow(std::span<const std::uint32_t> values, DType to, bool saturate, void* out);

float amax(std::span<const float> values);

// The position of the first byte that differs, or `size`.
std::size_t first_difference(const void* a, const void* b, std::size_t size);

// The rows and columns that `multiply` works on at once, on any instruction set.
inline constexpr std::size_t kRowBlock = 4;
inline constexpr std::size_t kColumnBlock = 32;

// Row-major out = a * b, each element summed in order. `rows` and `columns` are multiples of the blocks.
void multiply(const float* a, const float* b, float* out, std::size_t rows, std::size_t depth,
              std::size_t columns);

}  // namespace rankdiff::kernels
