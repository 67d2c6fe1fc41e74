#include "harness/judge/twin_diagnosis.h"

#include <fmt/core.h>

#include <cmath>
#include <numeric>

#include "cases/core/notation.h"

namespace rankdiff {
namespace {

using Numbers = std::vector<double>;

constexpr double kReach = 256;          // times the largest right value
constexpr int kMostCount = 32;          // of ranks, microbatches or both
constexpr std::size_t kMostParts = 12;  // whose subsets are all tried

double dot(const Numbers& a, const Numbers& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

Numbers plus(Numbers sum, double factor, const Numbers& term) {
  for (std::size_t i = 0; i < sum.size(); ++i) sum[i] += factor * term[i];
  return sum;
}

// What each microbatch of each replica added to the gradient.
std::vector<Numbers> parts_of(const TwinCheck& check, const std::string& name) {
  const Tensor* sums = twin_value(check, name + std::string(kSoFar));
  if (sums == nullptr) return {};
  const Numbers all = numbers_in(*sums);
  const std::ptrdiff_t size = std::ssize(all) / sums->shape.at(0);
  std::vector<Numbers> parts;
  Numbers before(size);
  for (auto start = all.begin(); start != all.end(); start += size) {
    const Numbers after(start, start + size);
    parts.push_back(plus(after, -1, before));
    before = after;
  }
  return parts;
}

class TwinDiagnoser {
 public:
  TwinDiagnoser(const TwinCheck& check, const std::string& name, const Tensor& actual, double scale)
      : check_(check),
        name_(name),
        actual_(numbers_in(actual)),
        right_(numbers_in(*twin_value(check, name))),
        parts_(parts_of(check, name)),
        scale_(scale),
        allowed_(std::max(check.bound, actual.dtype == DType::f64 ? 0 : 0x1p-22) * scale) {}

  // Those that need no knowledge of training.
  [[nodiscard]] Strings predictions() const {
    if (gives(right_)) return {"elements off by a rounding"};
    if (gives(Numbers(right_.size()))) return {"left at zero"};
    const std::string ratio = ratio_to(right_);
    return ratio.empty() ? Strings() : Strings{fmt::format("scaled by a count (times {})", ratio)};
  }

  [[nodiscard]] Strings diagnoses() const {
    Strings found = predictions();
    if (gives(right_) || gives(Numbers(right_.size()))) return found;
    const auto note = [&](bool fits, const std::string& diagnosis) {
      if (fits) found.push_back(diagnosis);
    };
    note(is_one_replicas(), "not reduced over the replicas");
    note(is_scaled_again(), "earlier gradients scaled again");
    note(found.empty() && lacks_parts(), "microbatches left out");
    const std::optional<Numbers> earlier = earlier_value();
    note(earlier && gives(*earlier), "the value of the step before");
    note(earlier && moves_the_right_way(*earlier), "elements moved the right way by another amount");
    const bool is_own = is_made_of(parts_);
    note(is_own, "elements a weighted sum of the microbatches' gradients");
    note(!is_own && takes_from_another(), "elements mixed with another parameter's gradient");
    note(std::abs(std::log10(dot(actual_, actual_) / dot(right_, right_))) < 2,
         "elements of the right order of magnitude");
    note(is_within(right_, 0x1p-8 * scale_), "elements off by a rounding to bf16");
    return found;
  }

 private:
  [[nodiscard]] bool is_within(const Numbers& numbers, double allowed) const {
    return std::ranges::equal(actual_, numbers,
                              [&](double a, double b) { return std::abs(a - b) <= allowed; });
  }
  [[nodiscard]] bool gives(const Numbers& numbers) const { return is_within(numbers, allowed_); }

  // As "1/2", if it is one of small whole numbers.
  [[nodiscard]] std::string ratio_to(const Numbers& numbers) const {
    const double ratio = dot(actual_, numbers) / dot(numbers, numbers);
    for (int below = 1; below <= kMostCount; ++below) {
      const double above = std::round(ratio * below);
      if (above >= 1 && above <= kMostCount && std::abs(ratio * below - above) < 1e-5 &&
          gives(plus(Numbers(numbers.size()), above / below, numbers)))
        return below == 1 ? fmt::format("{}", above) : fmt::format("{}/{}", above, below);
    }
    return "";
  }

  template <typename Weight>
  [[nodiscard]] Numbers weighted(const Weight& weight) const {
    Numbers sum(right_.size());
    for (std::int64_t i = 0; i < std::ssize(parts_); ++i) sum = plus(std::move(sum), weight(i), parts_[i]);
    return sum;
  }

  [[nodiscard]] bool is_one_replicas() const {
    const std::int64_t replicas = check_.parts.at(1);
    for (std::int64_t own = 0; replicas > 1 && !parts_.empty() && own < replicas; ++own) {
      if (!ratio_to(weighted([&](std::int64_t i) {
             return i / check_.parts[2] % replicas == own ? 1 : 0;
           })).empty())
        return true;
    }
    return false;
  }

  // Each accumulation divides all that is there, and not only what it adds.
  [[nodiscard]] bool is_scaled_again() const {
    const std::int64_t each = check_.parts.at(1) * check_.parts.at(2);
    for (int count = 2; !parts_.empty() && check_.parts[0] > 1 && count <= kMostCount; ++count) {
      if (gives(weighted([&](std::int64_t i) { return std::pow(count, i / each + 1 - check_.parts[0]); })))
        return true;
    }
    return false;
  }

  [[nodiscard]] bool lacks_parts() const {
    for (unsigned kept = 1; parts_.size() <= kMostParts && kept + 1 < 1U << parts_.size(); ++kept) {
      if (!ratio_to(weighted([&](std::int64_t i) { return kept >> i & 1; })).empty()) return true;
    }
    return false;
  }

  // Whether it is a sum of multiples of these, each of no more than a count.
  [[nodiscard]] bool is_made_of(const std::vector<Numbers>& terms) const {
    std::vector<Numbers> basis;
    Numbers made(right_.size());
    double reach = 0;
    for (Numbers term : terms) {
      reach += kMostCount * std::sqrt(dot(term, term));
      for (int pass = 0; pass < 2; ++pass) {
        for (const Numbers& axis : basis) term = plus(term, -dot(term, axis) / dot(axis, axis), axis);
      }
      if (std::sqrt(dot(term, term)) <= allowed_ / kMostCount) continue;
      made = plus(made, dot(actual_, term) / dot(term, term), term);
      basis.push_back(std::move(term));
    }
    return !terms.empty() && gives(made) && std::sqrt(dot(actual_, actual_)) <= reach;
  }

  [[nodiscard]] bool takes_from_another() const {
    const std::string group = name_.substr(0, name_.rfind('/') + 1);
    return std::ranges::any_of(check_.twin, [&](const auto& other) {
      if (!other.first.starts_with(group) || other.second.elements.size() != right_.size()) return false;
      std::vector<Numbers> both = parts_of(check_, other.first);
      both.insert(both.end(), parts_.begin(), parts_.end());
      return is_made_of(both);
    });
  }

  // The same tensor, when it was last reported.
  [[nodiscard]] std::optional<Numbers> earlier_value() const {
    const std::string kind_and_name = name_.substr(name_.find('/', 1));
    std::optional<Numbers> earlier;
    for (const auto& [name, tensor] : check_.twin) {
      if (name == name_) break;
      if (name.ends_with(kind_and_name) && parts_.empty()) earlier = numbers_in(tensor);
    }
    return earlier;
  }

  [[nodiscard]] bool moves_the_right_way(const Numbers& earlier) const {
    for (std::size_t i = 0; i < right_.size(); ++i) {
      const double due = right_[i] - earlier.at(i);
      if (!(std::abs(actual_[i] - right_[i]) <= std::abs(due) + allowed_)) return false;
    }
    return true;
  }

  const TwinCheck& check_;
  const std::string& name_;
  Numbers actual_;
  Numbers right_;
  std::vector<Numbers> parts_;
  double scale_;
  double allowed_;
};

// For a call, where no more is known of the mistake than which elements it spoils.
Strings call_diagnoses(const Numbers& actual, const Numbers& right, double bound, double scale) {
  Numbers wrong;
  for (std::size_t i = 0; i < actual.size(); ++i) {
    const bool are_nan = std::isnan(actual[i]) && std::isnan(right[i]);
    if (actual[i] != right[i] && !are_nan && !(std::abs(actual[i] - right[i]) <= bound * scale))
      wrong.push_back(actual[i]);
  }
  Strings found;
  const auto note = [&](const char* diagnosis, const auto& fits) {
    if (std::ranges::all_of(wrong, fits)) found.emplace_back(diagnosis);
  };
  note("elements not finite", [](double x) { return !std::isfinite(x); });
  note("elements zeroed or misplaced", [&](double x) { return x == 0 || std::ranges::count(right, x) > 0; });
  note("elements within reach of the operands", [&](double x) {
    return !std::isfinite(x) || x == 0 ||
           (std::abs(x) <= kReach * scale && std::abs(x) >= kTwinBound * kTwinBound);
  });
  return found;
}

}  // namespace

const Tensor* twin_value(const TwinCheck& check, const std::string& name) {
  const auto found = std::ranges::find(check.twin, name, &std::pair<std::string, Tensor>::first);
  return found == check.twin.end() ? nullptr : &found->second;
}

std::vector<double> numbers_in(const Tensor& tensor) {
  std::vector<double> numbers;
  for (const Bits bits : tensor.elements) numbers.push_back(number_in(tensor.dtype, bits));
  return numbers;
}

Strings twin_diagnoses(const TwinCheck& check, const std::string& name, const Tensor& actual, double scale) {
  const TwinDiagnoser diagnoser(check, name, actual, scale);
  if (!check.of_calls) return diagnoser.diagnoses();
  Strings found = diagnoser.predictions();
  const auto own = std::ranges::find(check.twin, name, &std::pair<std::string, Tensor>::first);
  if (std::any_of(check.twin.begin(), own, [&](const auto& earlier) { return earlier.second == actual; }))
    found.emplace(found.begin(), "an earlier tensor's value");
  std::ranges::move(
      call_diagnoses(numbers_in(actual), numbers_in(*twin_value(check, name)), check.bound, scale),
      std::back_inserter(found));
  return found;
}

}  // namespace rankdiff
