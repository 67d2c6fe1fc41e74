#include "harness/judge/returned.h"

#include <fmt/core.h>

#include <charconv>
#include <cmath>

#include "cases/core/notation.h"
#include "cases/core/random.h"
#include "harness/judge/digest.h"

namespace rankdiff {
namespace {

constexpr std::size_t kNumbersKept = 16384;  // of a result, unless it has very many values
constexpr std::size_t kFewestOfAValue = 4;
constexpr std::size_t kMostOfAValue = 256;

// U3. A number of Python's has often come from `item()`, and so counts as f32.
double noise_of(DType dtype) {
  switch (dtype) {
    case DType::f64: return 1e-9;
    case DType::f32: return 1e-4;
    case DType::f16: return 0x1p-7;
    case DType::bf16: return 0x1p-4;
    default: return 0;
  }
}

Sketch sketch_of(std::string form, double noise, const std::vector<double>& numbers, std::size_t sums) {
  Sketch sketch{std::move(form), "", noise, std::vector<double>(1 + std::min(sums, numbers.size()))};
  std::string places;
  std::size_t not_finite = 0;
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    if (!std::isfinite(numbers[i])) {
      ++not_finite;
      places += fmt::format("{}={} ", i, std::isnan(numbers[i]) ? 0 : numbers[i]);
      continue;
    }
    sketch.numbers[0] = std::max(sketch.numbers[0], std::abs(numbers[i]));
    double& sum = sketch.numbers[1 + i % sums];
    const double next = sum + (i >= sums && Random(i).one_in(2) ? -numbers[i] : numbers[i]);
    if (std::isfinite(next)) sum = next;  // or it could not be stored
  }
  if (not_finite > 0) sketch.not_finite = fmt::format("{}, at {:x}", not_finite, stable_hash(places));
  return sketch;
}

std::pair<std::string, Sketch> preview_and_sketch(const Value& value, std::size_t sums) {
  if (!value.view) {
    const std::string& text = value.text;
    double number = 0;
    const auto [end, problem] = std::from_chars(text.data(), text.data() + text.size(), number);
    const bool is_number = problem == std::errc() && end == text.data() + text.size();
    const bool is_float = is_number && text.find_first_of(".en") != std::string::npos;
    return {one_line(text.substr(0, 60)),
            is_number
                ? sketch_of(is_float ? "float" : "int", is_float ? noise_of(DType::f32) : 0, {number}, sums)
                : Sketch{"text"}};
  }
  const Tensor tensor = read(*value.view).value_or(Tensor{});
  Strings items;
  for (std::size_t i = 0; i < std::min<std::size_t>(tensor.elements.size(), 4); ++i)
    items.push_back(spell_element(tensor.dtype, tensor.elements[i]));
  const std::string form = spell(tensor.dtype) + " " + spell_shape(tensor.shape);
  return {
      fmt::format("{} [{}{}]", form, join(items, ", "), tensor.elements.size() > items.size() ? ", ..." : ""),
      sketch_of(form, noise_of(tensor.dtype), numbers_of(tensor), sums)};
}

}  // namespace

std::vector<double> numbers_of(const Tensor& tensor) {
  std::vector<double> numbers(tensor.elements.size());
  std::ranges::transform(tensor.elements, numbers.begin(), [dtype = tensor.dtype](Bits bits) {
    if (is_integral(dtype)) return static_cast<double>(integer_value(dtype, bits));
    return is_floating(dtype) ? decode(dtype, bits) : decode(DType::f32, real_part(bits));
  });
  return numbers;
}

void keep_returned(Result& result, const std::vector<Reply>& replies, std::string_view pattern) {
  std::vector<std::pair<std::string, const Value*>> values;
  for (std::size_t rank = 0; rank < replies.size(); ++rank) {
    for (const auto& [name, value] : replies[rank].values) {
      if (name.starts_with(kReturnedByUser) && mentions(name, pattern))
        values.emplace_back(fmt::format("{} on rank {}", one_line(name), rank), &value);
    }
  }
  for (const auto& [name, value] : values) {
    auto [preview, sketch] =
        preview_and_sketch(*value, std::clamp(kNumbersKept / values.size(), kFewestOfAValue, kMostOfAValue));
    result.returned.push_back(fmt::format("{}\t{} ({})", name, preview, short_digest_of(*value)));
    result.sketches.push_back(std::move(sketch));
  }
}

}  // namespace rankdiff
