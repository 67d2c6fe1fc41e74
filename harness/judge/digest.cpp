#include "harness/judge/digest.h"

#include <fmt/core.h>
#include <xxhash.h>

#include "cases/core/notation.h"

namespace rankdiff {
namespace {

// Raise the scheme whenever the bytes that are hashed change. Digests of different schemes are never
// compared.
std::string hashed(const std::string& bytes) {
  return fmt::format("v1:{:016x}", XXH3_64bits(bytes.data(), bytes.size()));
}

std::string spell_layout(const Shape& shape, const Shape& strides) {
  return spell_shape(shape) + "/" + spell_list(telling_strides(shape, strides), ",");
}

void append(std::string& bytes, const Value& value) {
  bytes += value.text;
  if (value.global)
    bytes += value.global->placements + "/" + spell_layout(value.global->shape, value.global->strides);
  if (!value.view) return;
  bytes += spell(value.view->dtype) + "/" + spell_layout(value.view->shape, value.view->strides) + ":";
  const Tensor tensor = read(*value.view).value_or(Tensor{});
  const std::size_t width = format_of(tensor.dtype).bytes;
  std::size_t at = bytes.size();
  bytes.resize(at + width * tensor.elements.size());
  for (const Bits element : tensor.elements) {
    const Bits bits = canonical(tensor.dtype, element);
    for (std::size_t byte = 0; byte < width; ++byte) bytes[at++] = static_cast<char>(bits >> 8 * byte);
  }
}

}  // namespace

Shape telling_strides(const Shape& shape, Shape strides) {
  for (std::size_t dim = 0; dim < strides.size() && dim < shape.size(); ++dim) {
    if (shape[dim] == 1 || element_count(shape) == 0) strides[dim] = 0;
  }
  return strides;
}

std::vector<DigestedValue> digested_values(const Plan& plan, const std::vector<Reply>& replies) {
  std::vector<DigestedValue> values;
  for (int rank = 0; rank < std::ssize(replies); ++rank) {
    for (const auto& [name, value] : replies[rank].values) {
      const auto names_it = [&, &observed = name](const Check& check) {
        if (std::holds_alternative<UserCheck>(check.what) || std::holds_alternative<TwinCheck>(check.what))
          return observed.starts_with(check.name);
        return check.name == observed && check.concerns(rank);
      };
      if (std::ranges::any_of(plan.checks, names_it)) values.push_back({rank, &name, &value});
    }
  }
  return values;
}

std::string digest_of(const Plan& plan, const std::vector<Reply>& replies) {
  std::string bytes;
  for (const auto& [rank, name, value] : digested_values(plan, replies)) {
    bytes += fmt::format("\n{}/{}=", rank, *name);
    append(bytes, *value);
  }
  return hashed(bytes);
}

std::string layout_of(const Plan& plan, const std::vector<Reply>& replies) {
  std::string placements;
  std::string strides;
  for (const auto& [rank, name, value] : digested_values(plan, replies)) {
    if (value->global) placements += value->global->placements + "\n";
    if (value->global) strides += spell_layout(value->global->shape, value->global->strides);
    if (value->view) strides += spell_layout(value->view->shape, value->view->strides) + "\n";
  }
  return hashed(placements).substr(3, 5) + "/" + hashed(strides).substr(3, 5);
}

std::string short_digest_of(const Value& value) {
  std::string bytes;
  append(bytes, value);
  return hashed(bytes).substr(3, 8);
}

std::string digest_of_refusal() { return hashed("refused"); }

}  // namespace rankdiff
