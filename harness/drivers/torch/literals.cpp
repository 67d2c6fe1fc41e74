#include "harness/drivers/torch/literals.h"

#include <fmt/core.h>

#include <cmath>

#include "cases/core/inputs.h"
#include "cases/core/notation.h"
#include "harness/drivers/torch/torch.h"

namespace rankdiff {
namespace {

std::string real_literal(DType dtype, Bits bits) {
  const double value = decode(dtype, bits);
  if (std::isnan(value)) return "nan";
  if (std::isinf(value)) return value > 0 ? "inf" : "-inf";
  std::string text = spell_element(dtype, bits);
  // Python reads a double first, and rounding twice can miss.
  if (cast(encode(DType::f64, std::strtod(text.c_str(), nullptr)), DType::f64, dtype) != bits)
    text = fmt::format("{}", value);
  return text.find_first_of(".e") == std::string::npos ? text + ".0" : text;
}

std::string element_literal(DType dtype, Bits bits) {
  if (dtype == DType::boolean) return bits != 0 ? "True" : "False";
  if (dtype == DType::c64)
    return fmt::format("complex({}, {})", real_literal(DType::f32, real_part(bits)),
                       real_literal(DType::f32, imaginary_part(bits)));
  return is_integral(dtype) ? spell_element(dtype, bits) : real_literal(dtype, bits);
}

// A flat list, in which each long stretch of repeating values is written once.
std::string list_of_stretches(const Strings& items) {
  Strings parts;
  Strings loose;
  const auto flush = [&] {
    if (!loose.empty()) parts.push_back("[" + join(std::exchange(loose, {}), ", ") + "]");
  };
  for (auto start = items.begin(); start != items.end();) {
    auto end = start + std::min(kPeriod, items.end() - start);
    while (end != items.end() && *end == *(end - kPeriod)) ++end;
    if (end - start < 3 * kPeriod) {
      loose.push_back(*start++);
      continue;
    }
    flush();
    parts.push_back(fmt::format("repeat([{}], {})", join({start, start + kPeriod}, ", "), end - start));
    start = end;
  }
  flush();
  return parts.size() == 1 ? parts[0] : "[*" + join(parts, ", *") + "]";
}

}  // namespace

std::string tensor_literal(const Tensor& tensor) {
  const std::string dtype = "torch." + python_dtype_name(tensor.dtype);
  if (tensor.elements.empty())
    return fmt::format("torch.empty({}, dtype={})", python_list(tensor.shape), dtype);
  if (tensor == poison(tensor.dtype, tensor.shape))
    return fmt::format("poison({}, {})", python_list(tensor.shape), dtype);
  Strings items;
  for (const Bits element : tensor.elements) items.push_back(element_literal(tensor.dtype, element));
  const std::string type = tensor.dtype == DType::f32 ? "" : ", dtype=" + dtype;
  if (items.size() <= 64) return fmt::format("torch.tensor({}{})", spell_nested(items, tensor.shape), type);
  return fmt::format("torch.tensor({}{}).reshape({}).clone()", list_of_stretches(items), type,
                     python_list(tensor.shape));
}

}  // namespace rankdiff
