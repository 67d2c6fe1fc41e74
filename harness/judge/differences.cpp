#include "harness/judge/differences.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "cases/core/notation.h"
#include "harness/judge/digest.h"
#include "harness/judge/reported.h"
#include "harness/judge/twin.h"

namespace rankdiff {
namespace {

struct SizedDifference {
  Difference difference;
  double weight = HUGE_VAL;  // for bits, relative to the largest magnitude in the tensor
  Indices ranks;
};

// How many values of the format lie from one to the other.
std::uint64_t units_between(DType dtype, Bits a, Bits b) {
  const Bits sign = sign_bit(dtype);
  const Bits x = a & ~sign;
  const Bits y = b & ~sign;
  return (a & sign) != (b & sign) ? x + y : std::max(x, y) - std::min(x, y);
}

double magnitude_of(DType dtype, Bits bits) {
  return dtype == DType::c64
             ? std::hypot(decode(DType::f32, real_part(bits)), decode(DType::f32, imaginary_part(bits)))
             : std::abs(number_in(dtype, bits));
}

// Infinite if only one of them is a number.
double gap_between(DType dtype, Bits a, Bits b) {
  const double gap = dtype == DType::c64
                         ? std::hypot(gap_between(DType::f32, real_part(a), real_part(b)),
                                      gap_between(DType::f32, imaginary_part(a), imaginary_part(b)))
                     : a == b ? 0
                              : std::abs(number_in(dtype, a) - number_in(dtype, b));
  return std::isnan(gap) ? HUGE_VAL : gap;
}

std::optional<SizedDifference> difference_in_bits(const Tensor& before, const Tensor& after) {
  const DType dtype = after.dtype;
  std::size_t differing = 0;
  std::size_t worst = 0;
  double widest = -1;
  double scale = 0;
  for (std::size_t i = 0; i < after.elements.size(); ++i) {
    const Bits old = canonical(dtype, before.elements[i]);
    const Bits now = canonical(dtype, after.elements[i]);
    if (const double size = magnitude_of(dtype, old); std::isfinite(size)) scale = std::max(scale, size);
    if (old == now) continue;
    ++differing;
    if (const double gap = gap_between(dtype, old, now); gap > widest)
      std::tie(widest, worst) = std::pair(gap, i);
  }
  if (differing == 0) return std::nullopt;

  const Bits old = before.elements[worst];
  const Bits now = after.elements[worst];
  std::string size = fmt::format("{} of {} {}", differing, counted(after.elements.size(), "element"),
                                 differing == 1 ? "differs" : "differ");
  if (widest == 0) {
    size += ", only in the sign of zero";
  } else if (std::isinf(widest)) {
    size += ", and this one is finite on one build at most";
  } else {
    size += fmt::format(", by at most {:.2g}", widest);
    if (is_floating(dtype)) size += fmt::format(" ({} ulp)", units_between(dtype, old, now));
    if (scale > 0) size += fmt::format(", which is {:.1g} of the largest value", widest / scale);
  }
  const std::string at =
      after.shape.empty() ? "" : " at " + spell_index(after.shape, static_cast<std::int64_t>(worst));
  return SizedDifference{{"", "bits", spell_bits(dtype, old) + at, spell_bits(dtype, now), size},
                         scale > 0 ? widest / scale : widest};
}

std::string spell_strides(const Shape& strides) { return "(" + spell_list(strides, ", ") + ")"; }

// After a change of placements, shape or type, the elements are not the same ones, so they are not compared.
std::vector<SizedDifference> differences_in(const Value& before, const Value& after) {
  std::vector<SizedDifference> found;
  const auto note = [&](const char* what, const std::string& old, const std::string& now) {
    if (old != now) found.push_back({{"", what, old, now}});
    return old != now;
  };
  const auto form_of = [](const Value& value) {
    return value.global ? "a DTensor" : value.view ? "a tensor" : one_line(value.text.substr(0, 200));
  };
  if (note("value", form_of(before), form_of(after)) || !before.view || !after.view) return found;
  const auto note_strides = [&](const Shape& shape, const Shape& old, const Shape& now) {
    return telling_strides(shape, old) != telling_strides(shape, now) &&
           note("strides", spell_strides(old), spell_strides(now));
  };
  const View& old = *before.view;
  const View& now = *after.view;
  if (before.global && after.global &&
      (note("placements", before.global->placements, after.global->placements) ||
       note("shape", spell_shape(before.global->shape), spell_shape(after.global->shape))))
    return found;
  if (note("type", spell(old.dtype), spell(now.dtype)) ||
      note("shape", spell_shape(old.shape), spell_shape(now.shape)))
    return found;
  if (!note_strides(now.shape, old.strides, now.strides) && before.global && after.global &&
      note_strides(after.global->shape, before.global->strides, after.global->strides))
    found.back().difference.size = "those of the whole DTensor; the local tensor's are as before";
  const std::optional<Tensor> old_tensor = read(old);
  const std::optional<Tensor> tensor = read(now);
  if (std::optional<SizedDifference> bits =
          old_tensor && tensor ? difference_in_bits(*old_tensor, *tensor) : std::nullopt)
    found.push_back(std::move(*bits));
  return found;
}

std::string tensor_in_words(const Plan& plan, const std::string& name) {
  const bool is_twins = twin_check_of(plan) != nullptr && std::ranges::count(name, '/') >= 3;
  return is_twins ? twin_name_in_words(name.substr(plan.checks[0].name.size())) : name;
}

}  // namespace

std::vector<Difference> differences_of(const Plan& plan, const std::vector<Reply>& before,
                                       const std::vector<Reply>& after) {
  const Value absent{.text = "not there"};
  std::map<std::pair<std::string, int>, std::pair<const Value*, const Value*>> pairs;
  for (const auto& [rank, name, value] : digested_values(plan, before))
    pairs[{*name, rank}] = {value, &absent};
  for (const auto& [rank, name, value] : digested_values(plan, after))
    pairs.try_emplace({*name, rank}, &absent, value).first->second.second = value;

  std::vector<SizedDifference> found;
  for (const auto& [place, values] : pairs) {
    for (SizedDifference& one : differences_in(*values.first, *values.second)) {
      one.difference.tensor = tensor_in_words(plan, place.first);
      const auto key = [](const Difference& d) {
        return std::tie(d.tensor, d.what, d.before, d.after, d.size);
      };
      auto same = std::ranges::find_if(
          found, [&](const SizedDifference& other) { return key(other.difference) == key(one.difference); });
      if (same == found.end()) same = found.insert(same, std::move(one));
      same->ranks.push_back(place.second);
    }
  }
  std::ranges::stable_sort(found, std::greater<>(), &SizedDifference::weight);
  std::vector<Difference> differences;
  for (auto& [difference, weight, ranks] : found) {
    difference.tensor += fmt::format(" on rank{} {}", ranks.size() > 1 ? "s" : "", spell_list(ranks, ", "));
    differences.push_back(std::move(difference));
  }
  return differences;
}

}  // namespace rankdiff
