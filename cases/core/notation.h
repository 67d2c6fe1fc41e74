// How the values of keys are spelled. Each parser throws UsageError with the cause alone.
#pragma once

#include <string>
#include <string_view>

#include "cases/model/text.h"
#include "reference/dtensor/placement.h"

namespace rankdiff {

// Bounds on what an id may ask for, so that a typing mistake cannot exhaust the machine.
inline constexpr int kMostRanks = 4096;
inline constexpr int kMostDims = 8;
inline constexpr std::int64_t kMostElements = std::int64_t{1} << 26;
inline constexpr std::int64_t kMostElementsInAll = std::int64_t{1} << 30;  // over the ranks of a case

// Two hexadecimal digits a byte.
std::string spell_bytes(std::string_view bytes);

// What someone means who types "BF16", "bfloat16" or "torch.bfloat16".
std::string usual_spelling(const std::string& value);

std::int64_t parse_bounded(std::string_view text, std::int64_t least, std::int64_t most);
Shape parse_shape(std::string_view text);
Shape parse_mesh_shape(std::string_view text);
Indices parse_ranks(std::string_view text);
DType parse_dtype(std::string_view text);
Placements parse_placements(std::string_view text);

std::string spell_shape(const Shape& shape);
std::string spell_list(const Indices& numbers, std::string_view separator);
std::string spell(DType dtype);
std::string spell(const Placements& placements);

// Items in row-major order, as nested lists: "[[1, 2], [3, 4]]".
std::string spell_nested(const Strings& items, const Shape& shape);

// The element of a real or an integral type.
inline double number_in(DType dtype, Bits bits) {
  return is_integral(dtype) ? static_cast<double>(integer_value(dtype, bits)) : decode(dtype, bits);
}

// The shortest decimal text that reads back as the same element.
std::string spell_element(DType dtype, Bits bits);

}  // namespace rankdiff
