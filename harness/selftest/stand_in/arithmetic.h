// NCCL's arithmetic, as its kernels do it. It shares no code with reference/, which judges its results.
#pragma once

#include <cstddef>
#include <cstdint>

namespace stand_in {

// In the order of ncclDataType_t and ncclRedOp_t.
enum class Type { i8, u8, i32, u32, i64, u64, f16, f32, f64, bf16, e4m3, e5m2, count };
enum class Op { sum, prod, max, min, avg, count };

std::size_t width_of(Type type);
inline bool is_integer(Type type) { return type < Type::f16; }

// 1 / count, rounded to a floating type.
std::uint64_t reciprocal(Type type, int count);

// Element by element: `into` becomes `into` op `other`. `op` is no average.
void combine(Type type, Op op, char* into, const char* other, std::size_t count);
void scale(Type type, char* elements, std::uint64_t factor, std::size_t count);
// For integers, towards zero.
void divide(Type type, char* elements, int divisor, std::size_t count);

}  // namespace stand_in
