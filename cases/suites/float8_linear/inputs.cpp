// I7: inputs on which no order of accumulation can change a gemm.
#include <cmath>

#include "cases/suites/float8_linear/layer.h"

namespace rankdiff {
namespace {

class Matrices {
 public:
  explicit Matrices(const Case& c) : case_(c), random_(stable_hash(c.id())) {
    const Float8Linear layer = layer_of(c).value_or(Float8Linear{});
    all_fp8_ = layer.output && layer.grad_input && layer.grad_weight;
  }

  Tensor draw(const std::string& role, std::int64_t rows, std::int64_t columns, DType dtype) {
    const int top = static_cast<int>(random_.below(4)) - 2;
    std::vector<float> values(rows * columns);
    if (case_["values"] == "window") {
      fill_window(values, top);
    } else {
      fill_monomial(values, rows, columns, role, top);
    }
    if (case_["amax_in"] == role) spoil(values);
    return cast(tensor_of(values, {rows, columns}), dtype);
  }

  Tensor draw_bias(std::int64_t size) {
    std::vector<float> values(size);
    for (float& value : values) value = number(23, static_cast<int>(random_.below(6)) - 3);
    return cast(tensor_of(values, {size}), case_.dtype());
  }

 private:
  float number(int fraction_bits, int exponent) {
    const std::int64_t one = std::int64_t{1} << fraction_bits;
    const float magnitude =
        std::ldexp(static_cast<float>(one + random_.below(one)), exponent - fraction_bits);
    return random_.one_in(2) ? -magnitude : magnitude;
  }

  // Few binades, and a largest magnitude that makes the tensor's scale a power of two.
  void fill_window(std::vector<float>& values, int top) {
    const float most = std::ldexp(1.75F, top);
    for (float& value : values) {
      do {
        value = number(all_fp8_ ? 12 : 6, top - static_cast<int>(random_.below(all_fp8_ ? 5 : 3)));
      } while (std::fabs(value) > most);
    }
    float& largest = values[random_.below(std::ssize(values))];
    largest = std::copysign(most, largest);
  }

  // Every fraction bit, and binades down to below the subnormals of the format that the tensor is cast to.
  void fill_monomial(std::vector<float>& values, std::int64_t rows, std::int64_t columns,
                     const std::string& role, int top) {
    const int binades =
        role == "grad" && case_["recipe"] == "tensorwise" && compute_type(case_) != DType::f16 ? 35 : 20;
    const auto next = [&] {
      return number(23, top - static_cast<int>(random_.below(random_.one_in(2) ? 4 : binades)));
    };
    if (case_["dense"] == role) {
      std::ranges::generate(values, next);
      return;
    }
    const Indices row_order = shuffled(rows);
    const Indices column_order = shuffled(columns);
    for (std::int64_t i = 0; i < std::min(rows, columns); ++i)
      values[row_order[i] * columns + column_order[i]] = next();
  }

  Indices shuffled(std::int64_t count) {
    Indices order = whole({count})[0];
    for (std::int64_t i = count - 1; i > 0; --i) std::swap(order[i], order[random_.below(i + 1)]);
    return order;
  }

  void spoil(std::vector<float>& values) {
    const std::string& kind = case_["amax"];
    if (kind == "zero" || kind == "tiny") {  // below 1e-12, where amax is clamped
      for (float& value : values) value *= kind == "zero" ? 0 : 0x1p-44F;
    } else if (kind != "normal") {
      *std::ranges::max_element(values, {}, [](float value) { return std::fabs(value); }) =
          kind == "inf" ? -INFINITY : NAN;
    }
  }

  const Case& case_;
  Random random_;
  bool all_fp8_;
};

}  // namespace

std::vector<LinearTensors> draw_batches(const Case& c) {
  const Shape shape = c.shape();
  Matrices matrices(c);
  LinearTensors batch{.weight = matrices.draw("weight", shape[2], shape[1], c.dtype())};
  if (c.flag("bias")) batch.bias = matrices.draw_bias(shape[2]);
  std::vector<LinearTensors> batches(c["parallel"] == "fsdp" ? c.world() : 1, batch);
  for (LinearTensors& own : batches) {
    own.input = matrices.draw("input", shape[0], shape[1], c.dtype());
    own.output = matrices.draw("grad", shape[0], shape[2], compute_type(c));
  }
  return batches;
}

}  // namespace rankdiff
