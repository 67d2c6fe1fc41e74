#include "harness/judge/diagnosis.h"

#include <fmt/core.h>

#include <array>
#include <cmath>
#include <set>
#include <unordered_map>
#include <unordered_set>

#include "cases/core/notation.h"
#include "harness/judge/bounds.h"
#include "harness/judge/elements.h"
#include "reference/numbers/arithmetic.h"

namespace rankdiff {
namespace {

template <typename Change>
Tensor mapped(Tensor tensor, const Change& change) {
  for (Bits& element : tensor.elements) element = change(element);
  return tensor;
}

// What any rank must hold under names of this stem, and the logical values that those are parts of.
std::vector<Tensor> expected_anywhere(const Plan& plan, const std::string& stem) {
  std::vector<Tensor> tensors;
  for (const Check& check : plan.checks) {
    if (stem_of(check.name) != stem) continue;
    if (const auto* local = std::get_if<LocalCheck>(&check.what))
      tensors.push_back(local->value.alternatives.at(0));
    if (const auto* label = std::get_if<LabelCheck>(&check.what))
      tensors.insert(tensors.end(), label->value.locals.begin(), label->value.locals.end());
    if (const auto* logical = std::get_if<LogicalCheck>(&check.what)) {
      const Tensor& value = logical->value.alternatives.at(0);
      tensors.insert(tensors.end(), logical->value.alternatives.begin(), logical->value.alternatives.end());
      for (int rank = 0; rank < logical->mesh.size(); ++rank)
        tensors.push_back(take(value, region_of(value.shape, logical->mesh, logical->placements, rank)));
    }
  }
  return tensors;
}

class Diagnoser {
 public:
  Diagnoser(const Discrepancy& discrepancy, const Plan& plan, const std::string& name)
      : discrepancy_(discrepancy),
        plan_(plan),
        view_(discrepancy.view),
        actual_(discrepancy.actual),
        expected_(discrepancy.expected),
        right_(expected_.alternatives.at(0)),
        dtype_(right_.dtype),
        world_(std::ssize(plan.buffers)),
        same_shape_(actual_.shape == right_.shape),
        wrong_(same_shape_ ? wrong_elements(actual_, expected_) : whole({std::ssize(actual_.elements)})[0]),
        elsewhere_(expected_anywhere(plan, stem_of(name))) {
    for (const Tensor& term : expected_.terms) {
      if (term.shape == right_.shape) terms_.push_back(cast(term, dtype_));
    }
    // A gradient, say, may be more than the reduction of its terms.
    rounds_first_ = !reduces_to(terms_, right_);
    const auto gives_it = [&](const Format& narrow) {
      return is_floating(narrow.dtype) && reduces_to(terms_in(narrow.dtype), right_);
    };
    if (rounds_first_ && !(is_floating(dtype_) && std::ranges::any_of(kFormats, gives_it))) terms_.clear();
  }

  [[nodiscard]] Strings diagnoses() const {
    Strings found;
    const auto note = [&](bool explains, const std::string& diagnosis) {
      if (explains) found.push_back(diagnosis);
    };
    if (same_shape_) {
      note(ignores_strides(), "strides ignored");
      note(all_wrong_are({poison(dtype_, {}).elements[0]}), "output never written");
      note(std::ranges::any_of(terms_.empty() ? expected_.terms : terms_,
                               [&](const Tensor& term) { return gives(term); }),
           "reduction left out");
      note(drops_a_term(), "a term left out");
      note(is_plain_sum(), "a sum in place of the reduction");
      const std::string scaling = scaled();
      note(!scaling.empty(), scaling);
      const std::string narrow = narrower_type();
      note(!narrow.empty(), fmt::format("a narrower type ({})", narrow));
      note(skips_a_cast(), "a cast left out");
      note(adds_truths(), "booleans added as bytes");
      note(reduces_parts(), "real and imaginary parts reduced apart");
    }
    note(permutes_ranks(), "ranks permuted");
    note(keeps_padding(), "padding kept");
    if (is_filled(discrepancy_, wrong_)) return found;
    std::unordered_set<Bits> pool = elements_elsewhere();
    const bool misplaced = all_wrong_are(pool);
    pool.insert({0, canonical(dtype_, is_floating(dtype_) ? sign_bit(dtype_) : 0)});
    note(misplaced, "elements misplaced");
    note(!misplaced && all_wrong_are(pool), "elements zeroed or misplaced");
    const Strings bounds = bounds_of(discrepancy_, plan_, wrong_, all_wrong_are(pool));
    found.insert(found.end(), bounds.begin(), bounds.end());
    return found;
  }

 private:
  [[nodiscard]] bool same(const Tensor& a, const Tensor& b) const {
    return a.dtype == b.dtype && a.shape == b.shape &&
           wrong_elements(a, {{b}, expected_.signed_zero}).empty();
  }
  [[nodiscard]] bool gives(const Tensor& prediction) const { return same(actual_, prediction); }

  [[nodiscard]] bool all_wrong_are(const std::unordered_set<Bits>& pool) const {
    return !wrong_.empty() && std::ranges::all_of(wrong_, [&](std::int64_t i) {
      return pool.contains(canonical(dtype_, actual_.elements[i]));
    });
  }

  // Where terms need not add up exactly, any order will do.
  [[nodiscard]] bool reduces_to(const std::vector<Tensor>& terms, const Tensor& result) const {
    if (terms.empty() || !is_defined(expected_.op, terms[0].dtype)) return false;
    const bool few = terms.size() <= 4 && result.elements.size() <= 1024;
    Expected legal{few ? legal_reductions(expected_.op, terms) : std::vector{reduce(expected_.op, terms)},
                   false};
    for (Tensor& alternative : legal.alternatives) alternative = cast(alternative, dtype_);
    return wrong_elements(result, legal).empty();
  }

  // Each element of a view stands for the one at its position in a contiguous tensor.
  [[nodiscard]] bool ignores_strides() const {
    std::unordered_multimap<Bits, Bits> instead;
    bool any_view = false;
    for (const std::vector<Buffer>& buffers : plan_.buffers) {
      for (const Buffer& buffer : buffers) {
        any_view = any_view || buffer.view.strides != row_major_strides(buffer.view.shape);
        const Tensor meant = read(buffer.view).value_or(Tensor{});
        const Tensor dense = read_densely(buffer.view).value_or(meant);
        for (std::size_t i = 0; i < meant.elements.size() && i < kMostTraced; ++i)
          instead.emplace(canonical(meant.dtype, meant.elements[i]),
                          canonical(meant.dtype, dense.elements[i]));
      }
    }
    if (!any_view || actual_.elements.size() > kMostTraced) return false;
    const std::optional<Tensor> dense = view_ ? read_densely(*view_) : std::nullopt;
    return follows(actual_, instead) || (dense && (follows(*dense, instead) || same(*dense, right_)));
  }

  [[nodiscard]] bool follows(const Tensor& result, const std::unordered_multimap<Bits, Bits>& instead) const {
    const auto stand_ins = [&](Bits element) {
      std::set<Bits> found;
      for (auto [at, end] = instead.equal_range(canonical(dtype_, element)); at != end; ++at)
        found.insert(at->second);
      return found;
    };
    for (std::size_t i = 0; i < result.elements.size(); ++i) {
      if (terms_.empty() && !stand_ins(right_.elements[i]).contains(canonical(dtype_, result.elements[i])))
        return false;
      // Equal values in several places have several stand-ins, so each choice is tried.
      std::vector<std::vector<Tensor>> columns(terms_.empty() ? 0 : 1);
      for (const Tensor& term : terms_) {
        std::vector<std::vector<Tensor>> longer;
        for (const Bits stand_in : stand_ins(term.elements[i])) {
          for (const std::vector<Tensor>& column : columns)
            longer.emplace_back(column).push_back(filled(dtype_, {}, stand_in));
        }
        if (longer.size() > kMostTraced) return false;
        columns = std::move(longer);
      }
      const auto explains = [&](const std::vector<Tensor>& column) {
        return reduces_to(column, filled(dtype_, {}, result.elements[i]));
      };
      if (!terms_.empty() && std::ranges::none_of(columns, explains)) return false;
    }
    return true;
  }

  [[nodiscard]] bool drops_a_term() const {
    for (std::ptrdiff_t gone = 0; terms_.size() > 2 && gone < std::ssize(terms_); ++gone) {
      std::vector<Tensor> rest = terms_;
      rest.erase(rest.begin() + gone);
      if (reduces_to(rest, actual_)) return true;
    }
    return false;
  }

  [[nodiscard]] bool is_plain_sum() const {
    const std::vector<Tensor>& terms = expected_.terms;
    const auto fits = [&](const Tensor& term) { return term.shape == right_.shape && term.dtype == dtype_; };
    return !is_linear(expected_.op) && terms.size() > 1 && std::ranges::all_of(terms, fits) &&
           gives(reduce(ReduceOp::sum, terms));
  }

  // Scaling and narrowing turn many values into zero or infinity, and so would seem to explain those.
  [[nodiscard]] bool only_degenerates() const {
    return std::ranges::all_of(wrong_, [&](std::int64_t i) {
      return is_floating(dtype_) ? !std::isnormal(decode(dtype_, actual_.elements[i]))
                                 : actual_.elements[i] == 0;
    });
  }

  [[nodiscard]] std::string scaled() const {
    if (only_degenerates()) return "";
    for (std::int64_t count = world_; count > 1 && dtype_ != DType::boolean; --count) {
      if (world_ % count != 0 && count != world_ - 1) continue;  // a mesh dimension, or a subgroup
      const char* what = count == world_ ? "world" : "group";
      if (gives(
              mapped(right_, [&](Bits bits) { return multiply(dtype_, bits, from_integer(dtype_, count)); })))
        return fmt::format("scaled by the {} size (times {})", what, count);
      if (gives(mapped(right_, [&](Bits bits) { return divide(dtype_, bits, count); })))
        return fmt::format("scaled by the {} size (divided by {})", what, count);
    }
    return "";
  }

  [[nodiscard]] std::vector<Tensor> terms_in(DType type) const {
    std::vector<Tensor> terms;
    for (const Tensor& term : terms_) terms.push_back(cast(term, type));
    return terms;
  }

  [[nodiscard]] std::string narrower_type() const {
    if (dtype_ == DType::boolean || dtype_ == DType::c64 || only_degenerates()) return "";
    for (const Format& narrow : kFormats) {
      const DType type = narrow.dtype;
      const bool explains =
          is_floating(dtype_)
              ? is_floating(type) && (gives(cast(cast(right_, type), dtype_)) ||
                                      (!rounds_first_ && reduces_to(terms_in(type), actual_)))
              : type != DType::boolean && type != DType::c64 && !is_fp8(type) &&
                    gives(mapped(right_, [&](Bits bits) { return integer_through(bits, type); }));
      if (explains) return std::string(narrow.name);
    }
    return "";
  }

  [[nodiscard]] Bits integer_through(Bits bits, DType narrow) const {
    const std::int64_t value = integer_value(dtype_, bits);
    if (is_integral(narrow)) return wrap(dtype_, integer_value(narrow, wrap(narrow, value)));
    const double rounded = decode(narrow, encode(narrow, static_cast<double>(value)));
    return wrap(dtype_, std::abs(rounded) < 0x1p63 ? static_cast<std::int64_t>(rounded) : INT64_MIN);
  }

  // The result follows from what the ranks were given, without the rounding that the call asked for.
  [[nodiscard]] bool skips_a_cast() const {
    if (!is_floating(dtype_)) return false;
    if (rounds_first_ && reduces_to(terms_, actual_)) return true;
    return all_wrong_are(elements_elsewhere()) && std::ranges::any_of(kFormats, [&](const Format& narrow) {
             return is_floating(narrow.dtype) && same(cast(cast(actual_, narrow.dtype), dtype_), right_);
           });
  }

  [[nodiscard]] bool adds_truths() const {
    return dtype_ == DType::boolean &&
           same(mapped(actual_,
                       [&](Bits byte) { return byte <= static_cast<Bits>(world_) ? Bits{byte != 0} : byte; }),
                right_);
  }

  [[nodiscard]] bool reduces_parts() const {
    if (dtype_ != DType::c64 || is_bitwise(expected_.op)) return false;
    if (!terms_.empty()) return reduces_parts_of(terms_);
    // The replicas of a product may have been declared the terms of a sum, which multiplies it by a count.
    std::vector<Tensor> terms = expected_.terms;
    if (expected_.op != ReduceOp::prod || terms.empty() || terms[0].shape != right_.shape) return false;
    for (std::int64_t count = 2; count <= world_; ++count) {
      terms[0] = reduce(ReduceOp::sum, std::vector(count, expected_.terms[0]));
      if (reduces_to(terms, right_)) return reduces_parts_of(terms);
    }
    return false;
  }

  [[nodiscard]] bool reduces_parts_of(const std::vector<Tensor>& terms) const {
    return std::ranges::all_of(std::array{real_part, imaginary_part}, [&](Bits (*part)(Bits)) {
      std::vector<Tensor> parts;
      for (const Tensor& term : terms) parts.push_back({DType::f32, term.shape, mapped(term, part).elements});
      const Tensor result{DType::f32, actual_.shape, mapped(actual_, part).elements};
      return wrong_elements(result, {{reduce(expected_.op, parts)}, false}).empty();
    });
  }

  // The rank has what another should have, or has the ranks' blocks in another order.
  [[nodiscard]] bool permutes_ranks() const {
    if (actual_.elements.empty()) return false;
    if (std::ranges::any_of(elsewhere_, [&](const Tensor& other) { return gives(other); })) return true;
    for (std::size_t dim = 0; same_shape_ && dim < right_.shape.size(); ++dim) {
      for (std::int64_t count = 2; count <= world_; ++count) {
        if (right_.shape[dim] % count == 0 && blocks(actual_, dim, count) == blocks(right_, dim, count))
          return true;
      }
    }
    return false;
  }

  [[nodiscard]] std::multiset<std::vector<Bits>> blocks(const Tensor& tensor, std::size_t dim,
                                                        std::int64_t count) const {
    std::multiset<std::vector<Bits>> found;
    const Indices all = whole(tensor.shape)[dim];
    Region region = whole(tensor.shape);
    for (auto start = all.begin(); start != all.end(); start += std::ssize(all) / count) {
      region[dim].assign(start, start + std::ssize(all) / count);
      found.insert(mapped(take(tensor, region), [&](Bits bits) { return canonical(dtype_, bits); }).elements);
    }
    return found;
  }

  // The right elements in their order, with zeros among them that may push the last ones out.
  [[nodiscard]] bool keeps_padding() const {
    const auto nonzero = [&](const Tensor& tensor) {
      std::vector<Bits> kept = mapped(tensor, [&](Bits bits) { return canonical(dtype_, bits); }).elements;
      std::erase(kept, 0);
      return kept;
    };
    const std::vector<Bits> held = nonzero(actual_);
    const std::vector<Bits> wanted = nonzero(right_);
    if (!same_shape_) return actual_.elements.size() > right_.elements.size() && held == wanted;
    return !held.empty() && held.size() < wanted.size() &&
           std::equal(held.begin(), held.end(), wanted.begin());
  }

  [[nodiscard]] std::unordered_set<Bits> elements_elsewhere() const {
    std::unordered_set<Bits> pool;
    const auto add = [&](const Tensor& tensor) {
      if (tensor.dtype != dtype_ && !(is_floating(tensor.dtype) && is_floating(dtype_))) return;
      for (const Bits element : cast(tensor, dtype_).elements) pool.insert(canonical(dtype_, element));
    };
    std::ranges::for_each(elsewhere_, add);
    for (const std::vector<Buffer>& buffers : plan_.buffers) {
      for (const Buffer& buffer : buffers) add(read(buffer.view).value_or(Tensor{}));
    }
    return pool;
  }

  static constexpr std::size_t kMostTraced = 4096;

  const Discrepancy& discrepancy_;
  const Plan& plan_;
  const std::optional<View>& view_;
  const Tensor& actual_;
  const Expected& expected_;
  const Tensor& right_;
  DType dtype_;
  std::int64_t world_;
  bool same_shape_;
  Indices wrong_;
  std::vector<Tensor> elsewhere_;
  std::vector<Tensor> terms_;  // in the result's type
  bool rounds_first_ = false;  // whether the terms are cast before they are reduced
};

}  // namespace

Strings diagnoses_of(const Discrepancy& discrepancy, const Plan& plan, const std::string& name) {
  // Beyond that it takes seconds; shrinking gets below it.
  constexpr std::size_t kMostDiagnosed = std::size_t{1} << 21;
  if (discrepancy.actual.elements.size() > kMostDiagnosed) return {};
  Strings diagnoses = Diagnoser(discrepancy, plan, name).diagnoses();
  const Tensor& right = discrepancy.expected.alternatives.at(0);
  if (plan.buffers.size() > 1 || !is_floating(right.dtype) || discrepancy.actual.shape != right.shape)
    return diagnoses;
  const Indices wrong = wrong_elements(discrepancy.actual, discrepancy.expected);
  const auto only_where = [&](bool (*holds_of)(double)) {
    return !wrong.empty() && std::ranges::all_of(wrong, [&](std::int64_t i) {
      return holds_of(decode(right.dtype, right.elements[i]));
    });
  };
  if (only_where([](double value) { return std::isnan(value); }))
    diagnoses.emplace_back("only where NaN is right");
  if (only_where([](double value) { return value == 0; })) diagnoses.emplace_back("only where zero is right");
  return diagnoses;
}

Strings diagnoses_of(std::string actual, std::string expected) {
  std::ranges::sort(actual);
  std::ranges::sort(expected);
  if (actual == expected) return {"text reordered"};
  if (std::ranges::includes(expected, actual)) return {"text left out"};
  return std::ranges::includes(actual, expected) ? Strings{"text added"} : Strings{};
}

}  // namespace rankdiff
