#include "cases/core/notation.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "cases/model/error.h"
#include "cases/model/text.h"

namespace rankdiff {
namespace {

Shape parse_extents(std::string_view text, std::int64_t least, std::int64_t most, std::size_t most_dims) {
  Shape shape;
  std::int64_t product = 1;
  for (const std::string& part : split(text, 'x')) {
    shape.push_back(parse_bounded(part, least, most));
    product *= std::max<std::int64_t>(shape.back(), 1);
    if (product > most) throw UsageError(fmt::format("its extents multiply to more than {}", most));
  }
  if (shape.size() > most_dims) throw UsageError(fmt::format("it has more than {} dimensions", most_dims));
  return shape;
}

int parse_dim(std::string_view text) {
  return static_cast<int>(parse_bounded(text, -kMostDims - 1, kMostDims));
}

Placement parse_placement(std::string_view text) {
  if (text == "R") return Replicate{};
  if (text.starts_with("SS")) {
    const Strings parts = split(text.substr(2), 'x');
    if (parts.size() == 2)
      return Shard{parse_dim(parts[0]), static_cast<int>(parse_bounded(parts[1], 1, kMostRanks))};
  } else if (text.starts_with('S') && parse_integer(text.substr(1))) {
    return Shard{parse_dim(text.substr(1))};
  } else if (text.starts_with('P')) {
    const std::optional<ReduceOp> op = reduce_op_named(text.substr(1));
    if (op && !is_bitwise(*op)) return Partial{*op};
  }
  throw UsageError(fmt::format(
      "'{}' is not a placement; use R, S<dim>, SS<dim>x<factor>, Psum, Pavg, Pmax, Pmin or Pprod", text));
}

std::string spell_placement(const Placement& placement) {
  if (const auto* partial = std::get_if<Partial>(&placement)) return fmt::format("P{}", name_of(partial->op));
  const auto* shard = std::get_if<Shard>(&placement);
  if (shard == nullptr) return "R";
  if (shard->split_factor) return fmt::format("SS{}x{}", shard->dim, *shard->split_factor);
  return fmt::format("S{}", shard->dim);
}

}  // namespace

std::int64_t parse_bounded(std::string_view text, std::int64_t least, std::int64_t most) {
  const std::optional<std::int64_t> value = parse_integer(text);
  if (!value || *value < least || *value > most) {
    throw UsageError(fmt::format("'{}' is not a whole number from {} to {}", text, least, most));
  }
  return *value;
}

Shape parse_shape(std::string_view text) {
  return text == "scalar" ? Shape{} : parse_extents(text, 0, kMostElements, kMostDims);
}

Shape parse_mesh_shape(std::string_view text) { return parse_extents(text, 1, kMostRanks, 3); }

Indices parse_ranks(std::string_view text) {
  Indices ranks;
  for (const std::string& part : split(text, ',')) ranks.push_back(parse_bounded(part, 0, kMostRanks - 1));
  return ranks;
}

DType parse_dtype(std::string_view text) {
  if (const std::optional<DType> dtype = dtype_named(text)) return *dtype;
  Strings names;
  for (const Format& format : kFormats) names.emplace_back(format.name);
  throw UsageError(hint(text, names));
}

Placements parse_placements(std::string_view text) {
  Placements placements;
  for (const std::string& part : split(text, ',')) placements.push_back(parse_placement(part));
  return placements;
}

std::string spell_shape(const Shape& shape) { return shape.empty() ? "scalar" : spell_list(shape, "x"); }

std::string spell_list(const Indices& numbers, std::string_view separator) {
  Strings parts;
  for (const std::int64_t number : numbers) parts.push_back(std::to_string(number));
  return join(parts, separator);
}

std::string spell(DType dtype) { return std::string(format_of(dtype).name); }

std::string spell(const Placements& placements) {
  Strings parts;
  for (const Placement& placement : placements) parts.push_back(spell_placement(placement));
  return join(parts, ",");
}

std::string spell_nested(const Strings& items, const Shape& shape) {
  if (shape.empty()) return items.at(0);
  const Shape inner(shape.begin() + 1, shape.end());
  Strings rows;
  for (auto row = items.begin(); std::ssize(rows) < shape[0]; row += element_count(inner))
    rows.push_back(spell_nested({row, row + element_count(inner)}, inner));
  return "[" + join(rows, ", ") + "]";
}

std::string spell_element(DType dtype, Bits bits) {
  if (dtype == DType::c64) {
    const std::string imaginary = spell_element(DType::f32, imaginary_part(bits));
    return spell_element(DType::f32, real_part(bits)) + (imaginary.starts_with('-') ? "" : "+") + imaginary +
           "j";
  }
  if (is_unsigned(dtype)) return std::to_string(bits);
  if (is_integral(dtype)) return std::to_string(integer_value(dtype, bits));
  const double value = decode(dtype, bits);
  return dtype == DType::f64 ? fmt::format("{}", value) : fmt::format("{}", static_cast<float>(value));
}

std::string usual_spelling(const std::string& value) {
  std::string text = lower_case(value);
  for (const auto& [prefix, ours] : {std::pair<std::string_view, const char*>{"torch.", ""},
                                     {"paddle.", ""},
                                     {"float8_", ""},
                                     {"bfloat", "bf"},
                                     {"float", "f"},
                                     {"fp", "f"},
                                     {"uint", "u"},
                                     {"int", "i"},
                                     {"complex", "c"},
                                     {"half", "f16"},
                                     {"double", "f64"}}) {
    if (text.starts_with(prefix)) text.replace(0, prefix.size(), ours);
  }
  return text == "f" ? "f32" : text;
}

std::string spell_bytes(std::string_view bytes) {
  std::string text;
  for (const unsigned char byte : bytes) text += fmt::format("{:02x}", byte);
  return text;
}

}  // namespace rankdiff
