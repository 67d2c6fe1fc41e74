#include "cases/suites/float8_linear/layer.h"

#include <array>

namespace rankdiff {

const Strings& cast_slots() {
  static const Strings slots = {"input",
                                "weight",
                                "grad_output",
                                "weight_for_grad_input",
                                "input_for_grad_weight",
                                "grad_output_for_grad_weight"};
  return slots;
}

Strings disabled_slots(const Case& c) {
  const Strings named = split(c["disabled"], ',');
  Strings slots;
  for (std::size_t i = 0; i < cast_slots().size(); ++i) {
    if (contains(named, cast_slots()[i]) || (c.flag("paired") && contains(named, cast_slots()[i ^ 1])))
      slots.push_back(cast_slots()[i]);
  }
  return slots;
}

// F7.
std::optional<Float8Linear> layer_of(const Case& c) {
  const bool by_rows = c["recipe"] != "tensorwise";
  const bool keeps_grad_weight = c["recipe"] == "rowwise_with_gw_hp";
  const Quantizer value{DType::e4m3fn, by_rows, by_rows};
  const Quantizer gradient{by_rows ? DType::e4m3fn : DType::e5m2, by_rows, by_rows};
  std::array<GemmCasts, 3> gemms = {{{{value, value}},
                                     {{gradient, {DType::e4m3fn, by_rows && !keeps_grad_weight, by_rows}}},
                                     {{gradient, value}}}};
  const Strings disabled = disabled_slots(c);
  const auto is_off = [&](std::size_t slot) {
    return contains(disabled, cast_slots()[slot]) || (keeps_grad_weight && slot >= 4);
  };
  for (std::size_t gemm = 0; gemm < gemms.size(); ++gemm) {
    if (is_off(2 * gemm) != is_off(2 * gemm + 1)) return std::nullopt;
    if (is_off(2 * gemm)) gemms.at(gemm).reset();
  }
  return Float8Linear{compute_type(c),         gemms[0],          gemms[1], gemms[2],
                      Unscaling::divide_first, !c.flag("emulate")};
}

bool has_plain_twin(const Case& c) {
  const std::optional<Float8Linear> layer = layer_of(c);
  return layer && !layer->output && !layer->grad_input && !layer->grad_weight && !c.gives("parallel");
}

}  // namespace rankdiff
