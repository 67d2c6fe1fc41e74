#include "harness/judge/reported.h"

#include <fmt/core.h>

#include "cases/core/notation.h"
#include "harness/judge/elements.h"

namespace rankdiff {

std::string spell_bits(DType dtype, Bits bits) {
  return fmt::format("{} (0x{:0{}x})", spell_element(dtype, bits), bits, 2 * format_of(dtype).bytes);
}

std::string spell_index(const Shape& shape, std::int64_t position) {
  Indices index = row_major_strides(shape);
  for (std::size_t dim = 0; dim < index.size(); ++dim) index[dim] = position / index[dim] % shape[dim];
  return "[" + spell_list(index, ", ") + "]";
}

const Value& Reported::value(int rank) const {
  const auto found = replies_.at(rank).values.find(name_);
  if (found == replies_[rank].values.end()) throw Wrong{"type", on(rank) + " was not reported"};
  return found->second;
}

Tensor Reported::local(int rank, bool distributed) const {
  const Value& held = value(rank);
  if (!held.view) throw Wrong{"type", fmt::format("{} is {}", on(rank), held.text)};
  if (held.global.has_value() != distributed)
    throw Wrong{"type", fmt::format("{} is {}a DTensor", on(rank), distributed ? "not " : "")};
  std::optional<Tensor> tensor = read(*held.view);
  if (!tensor) throw Wrong{"shape", on(rank) + " reaches outside its storage"};
  return std::move(*tensor);
}

std::string Reported::on(int rank) const { return fmt::format("{} on rank {}", name_, rank); }

void require_form(const std::string& where, const Tensor& actual, DType dtype, const Shape& shape) {
  if (actual.dtype != dtype)
    throw Wrong{"type", fmt::format("{} has type {}, not {}", where, spell(actual.dtype), spell(dtype))};
  if (actual.shape != shape) {
    throw Wrong{"shape",
                fmt::format("{} has shape {}, not {}", where, spell_shape(actual.shape), spell_shape(shape))};
  }
}

void require_equal(const std::string& where, const Tensor& actual, const Expected& expected,
                   const std::optional<View>& view) {
  const Tensor& first = expected.alternatives.at(0);
  try {
    require_form(where, actual, first.dtype, first.shape);
  } catch (Wrong& wrong) {
    if (actual.dtype == first.dtype) wrong.discrepancy = {actual, expected, view};
    throw;
  }
  if (!expected.methods.empty())
    return require_equal(where, actual, by_method(expected, nearest_method(actual, expected)), view);
  const Indices wrong = wrong_elements(actual, expected);
  if (wrong.empty()) return;
  throw Wrong{
      "values",
      fmt::format("{} has {} at {}, not {}{}; {} of {} differ", where,
                  spell_bits(actual.dtype, actual.elements[wrong[0]]), spell_index(actual.shape, wrong[0]),
                  spell_bits(first.dtype, first.elements[wrong[0]]),
                  expected.alternatives.size() > 1 ? " or another legal result" : "", wrong.size(),
                  counted(actual.elements.size(), "element")),
      Discrepancy{actual, expected, view}};
}

}  // namespace rankdiff
