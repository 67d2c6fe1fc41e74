#include "harness/judge/bounds.h"

#include <algorithm>
#include <cmath>
#include <complex>
#include <set>
#include <unordered_set>
#include <utility>

#include "harness/judge/intervals.h"

namespace rankdiff {
namespace {

using Number = std::complex<double>;

Number number_of(DType dtype, Bits bits) {
  if (dtype == DType::c64)
    return {decode(DType::f32, real_part(bits)), decode(DType::f32, imaginary_part(bits))};
  return is_floating(dtype) ? decode(dtype, bits) : static_cast<double>(integer_value(dtype, bits));
}

// A complex tensor as one of its real and imaginary parts.
Tensor as_real(const Tensor& tensor) {
  if (tensor.dtype != DType::c64) return tensor;
  Tensor parts{DType::f32, {2 * std::ssize(tensor.elements)}, {}};
  for (const Bits bits : tensor.elements)
    parts.elements.insert(parts.elements.end(), {real_part(bits), imaginary_part(bits)});
  return parts;
}

// As `Tensor.to` does between real types. A number beyond an integer type gives what x86 makes of it.
Bits converted(Bits bits, DType from, DType to) {
  const double value = number_of(from, bits).real();
  if (from == to || is_floating(to)) return from == to ? bits : encode(to, value);
  if (is_integral(from)) return wrap(to, integer_value(from, bits));
  const bool fits = std::abs(value) < (format_of(to).bytes == 8 ? 0x1p63 : 0x1p31);
  return wrap(to, fits ? static_cast<std::int64_t>(value) : format_of(to).bytes < 4 ? 0 : sign_bit(to));
}

bool is_contiguous(const View& view) { return view.strides == row_major_strides(view.shape); }

class Bounds {
 public:
  Bounds(const Discrepancy& discrepancy, const Plan& plan, const Indices& wrong)
      : discrepancy_(discrepancy),
        plan_(plan),
        op_(discrepancy.expected.op),
        dtype_(discrepancy.actual.dtype),
        real_(dtype_ == DType::c64 ? DType::f32 : dtype_),
        terms_(std::ssize(discrepancy.expected.terms)),
        error_(is_floating(real_) ? std::ldexp(1.0, -format_of(real_).fraction_bits) : 0x1p-52) {
    // Of a large tensor, an even sample is enough to tell one kind of result from another.
    const std::size_t step = 1 + wrong.size() / (discrepancy.actual.elements.size() > 4096 ? 16 : 512);
    for (std::size_t i = 0; i < wrong.size(); i += step) {
      positions_.push_back(wrong[i]);
      wrong_.push_back(discrepancy.actual.elements[wrong[i]]);
    }
    for (const std::vector<Buffer>& buffers : plan.buffers) {
      for (const Buffer& buffer : buffers) {
        const Tensor value = read(buffer.view).value_or(Tensor{});
        has_views_ = has_views_ || !is_contiguous(buffer.view);
        if (value != poison(value.dtype, value.shape))
          inputs_[stem_of(buffer.name)].push_back(as_real(value));
      }
    }
  }

  [[nodiscard]] Strings names(bool only_moved) const {
    Strings found;
    const auto note = [&](bool holds, const char* name) {
      if (holds) found.emplace_back(name);
      return holds;
    };
    note(has_views_ && follow_memory_order(), "elements taken in the order of memory");
    note(are_other_bytes(), "elements read as another type");
    if (!only_moved && plan_.buffers.size() > 1 &&
        !note(are_reduced_from_elsewhere(error_), "elements reduced from other places"))
      note(is_floating(dtype_) && are_reduced_from_elsewhere(0x1p-7),
           "elements rounded and reduced from other places");
    if (!only_moved && !note(are_small_products(), "elements no larger than a product of inputs"))
      note(has_views_ && are_products_in_memory(), "elements a product of values in memory");
    note(is_integral(dtype_) && are_close_in_f32(), "elements within the precision of f32");
    if (!is_floating(dtype_)) return found;
    note(are_close(), "elements off by a rounding");
    note(all([&](Bits bits) { return std::isinf(decode(dtype_, bits)); }), "elements infinite");
    note(all([&](Bits bits) { return (bits & ~sign_bit(dtype_)) == largest(dtype_); }), "elements saturated");
    note(all([&](Bits bits) { return (bits & ~sign_bit(dtype_)) >> format_of(dtype_).fraction_bits <= 1; }),
         "elements next to zero");
    return found;
  }

 private:
  template <typename Test>
  [[nodiscard]] bool all(const Test& test) const {
    return std::ranges::all_of(wrong_, test);
  }
  [[nodiscard]] std::vector<Bits> wrong_parts() const { return as_real({dtype_, {}, wrong_}).elements; }
  [[nodiscard]] double top() const { return number_of(real_, largest(real_)).real(); }

  // The error is one that a reduction of the right terms in 16 bits, or in the result's type, could have.
  [[nodiscard]] bool are_close() const {
    const Expected& expected = discrepancy_.expected;
    if (expected.alternatives[0].shape != discrepancy_.actual.shape) return false;
    return std::ranges::all_of(positions_, [&](std::int64_t i) {
      const double right = decode(dtype_, expected.alternatives[0].elements[i]);
      double size = std::abs(right);
      for (const Tensor& term : expected.terms) {
        if (is_linear(op_) && term.shape == discrepancy_.actual.shape)
          size += std::abs(decode(term.dtype, term.elements[i]));
      }
      const double allowed =
          std::max(error_, 0x1p-7) * size + static_cast<double>(terms_ + 1) * decode(dtype_, 1);
      return std::isfinite(allowed) &&
             std::abs(decode(dtype_, discrepancy_.actual.elements[i]) - right) <= allowed;
    });
  }

  // What the ranks send under this name, if each takes its view, or a clone of it, to be contiguous. A clone
  // keeps the strides of a transposed view only.
  [[nodiscard]] std::vector<Tensor> sent_under(const std::string& name, bool cloned) const {
    std::vector<Tensor> sent;
    for (const std::vector<Buffer>& buffers : plan_.buffers) {
      const auto buffer = std::ranges::find(buffers, name, &Buffer::name);
      if (buffer == buffers.end() || buffer->view.dtype != dtype_) continue;
      const bool keeps = !cloned || buffer->view.strides == column_major_strides(buffer->view.shape);
      sent.push_back((keeps ? read_densely(buffer->view) : read(buffer->view)).value_or(Tensor{}));
    }
    return sent;
  }

  // Strikes the elements off `left` that are among these terms, or are their reduction at some one position.
  void strike_reductions(const std::vector<Tensor>& terms, std::set<Bits>& left) const {
    const auto count = static_cast<double>(terms.size());
    for (const Tensor& term : terms) {
      if (term.shape != terms[0].shape || !is_defined(op_, dtype_)) return;
    }
    const bool rounds = !is_integral(dtype_) && !is_extremum(op_);
    if (!rounds) {
      for (const Bits bits : reduce(op_, terms).elements) left.erase(canonical(dtype_, bits, false));
      return;
    }
    std::vector<std::pair<Number, Bits>> sought;
    for (const Bits bits : left) sought.emplace_back(number_of(dtype_, bits), bits);
    const auto size_of = [](Number number) { return std::abs(number.real()) + std::abs(number.imag()); };
    const double least = decode(real_, 1);
    const auto strike = [&](Number result, double size) {
      for (const auto& [value, bits] : sought) {
        const double distance =
            std::min(size_of(value - result), size_of(value * (op_ == ReduceOp::avg ? count : 1) - result));
        if (std::isfinite(size_of(value)) ? distance <= count * (error_ * size + least) : !(size < top()))
          left.erase(bits);
      }
    };
    for (std::size_t i = 0; i < terms[0].elements.size() && !left.empty(); ++i) {
      Number result = op_ == ReduceOp::prod ? 1 : 0;
      double size = result.real();
      for (const Tensor& term : terms) {
        const Number number = number_of(dtype_, term.elements[i]);
        result = op_ == ReduceOp::prod ? result * number : result + number;
        size = op_ == ReduceOp::prod ? size * size_of(number) : size + size_of(number);
        if (op_ == ReduceOp::avg)
          strike(number, size_of(number));  // the division may reach what the sum did not
      }
      strike(result, size);
    }
  }

  // Each is in the memory of some buffer, or is a reduction over the ranks of one position in that memory.
  [[nodiscard]] bool follow_memory_order() const {
    std::set<Bits> left;
    for (const Bits bits : wrong_) left.insert(canonical(dtype_, bits, false));
    std::set<std::string> names;
    for (const std::vector<Buffer>& buffers : plan_.buffers) {
      for (const Buffer& buffer : buffers) {
        if (buffer.view.dtype != dtype_) continue;
        names.insert(buffer.name);
        for (const std::optional<Tensor>& held : {read(buffer.view), read_densely(buffer.view)}) {
          for (const Bits bits : held.value_or(Tensor{}).elements) left.erase(canonical(dtype_, bits, false));
        }
      }
    }
    for (const std::string& name : terms_ > 0 ? names : std::set<std::string>{}) {
      if (!left.empty()) strike_reductions(sent_under(name, false), left);
      const std::vector<Tensor> clones = sent_under(name, true);
      if (!left.empty()) strike_reductions(clones, left);
      // A rank may also copy its own term into its output, and reduce there.
      std::size_t own = 0;
      for (const std::vector<Buffer>& buffers : plan_.buffers) {
        const auto term = std::ranges::find(buffers, name, &Buffer::name);
        if (term == buffers.end() || term->view.dtype != dtype_) continue;
        for (const Buffer& output : buffers) {
          if (left.empty() || !output.writable || output.view.shape != term->view.shape) continue;
          std::vector<Tensor> terms = clones;
          terms.at(own) = through(output.view, read(term->view).value_or(Tensor{}));
          strike_reductions(terms, left);
        }
        ++own;
      }
    }
    return left.empty();
  }

  // The tensor, written into the view and read back as if that were contiguous.
  static Tensor through(const View& view, const Tensor& tensor) {
    Tensor memory = read_densely(view).value_or(tensor);
    std::size_t next = 0;
    for (const std::int64_t position : positions(whole(view.shape), view.strides)) {
      if (position < std::ssize(memory.elements)) memory.elements[position] = tensor.elements.at(next);
      ++next;
    }
    return memory;
  }

  // The inputs were converted to one of the buffers' types, their bytes read as another, and that converted.
  [[nodiscard]] bool are_other_bytes() const {
    std::set<DType> types;
    for (const std::vector<Buffer>& buffers : plan_.buffers) {
      for (const Buffer& buffer : buffers) types.insert(buffer.view.dtype);
    }
    if (types.size() != 2) return false;
    if (types.erase(DType::c64) > 0) types.insert(DType::f32);
    std::set<Bits> left;
    for (const Bits bits : wrong_parts()) left.insert(canonical(real_, bits));
    left.erase(0);
    for (const DType sent : types) {
      std::unordered_set<Bits> words = {poison(sent, {}).elements[0], 0};
      for (const auto& [stem, tensors] : inputs_) {
        for (const Tensor& tensor : tensors) {
          for (const Bits bits : tensor.elements) words.insert(converted(bits, tensor.dtype, sent));
        }
      }
      // Read as a wider type, an input runs on into its guard bytes.
      for (const std::vector<Buffer>& buffers : plan_.buffers) {
        for (const Buffer& buffer : buffers) {
          if (buffer.view.dtype != sent || format_of(sent).bytes >= format_of(real_).bytes) continue;
          const View memory{
              sent, {std::ssize(buffer.view.storage) / format_of(sent).bytes}, {1}, 0, buffer.view.storage};
          for (const Bits bits : read(memory).value_or(Tensor{}).elements) words.insert(bits);
        }
      }
      const int width = 8 * format_of(sent).bytes;
      for (const DType taken : types) {
        for (int shift = 0; shift < width; shift += 8 * format_of(taken).bytes) {
          for (const Bits word : words)
            left.erase(canonical(real_, converted(word >> shift & all_ones(taken), taken, real_)));
        }
      }
      std::erase_if(left, [&](Bits bits) {  // one element may span several that were sent
        int shift = 0;
        while (shift < 8 * format_of(real_).bytes && words.contains(bits >> shift & all_ones(sent)))
          shift += width;
        return shift == 8 * format_of(real_).bytes || (is_floating(real_) && std::isnan(decode(real_, bits)));
      });
    }
    return left.empty();
  }

  // Whether the terms of the right result come from these tensors.
  [[nodiscard]] bool holds_terms(const std::vector<Tensor>& tensors) const {
    std::unordered_set<Bits> held;
    for (const Tensor& tensor : tensors) held.insert(tensor.elements.begin(), tensor.elements.end());
    return std::ranges::all_of(discrepancy_.expected.terms, [&](const Tensor& term) {
      return std::ranges::all_of(as_real(term).elements, [&](Bits bits) { return held.contains(bits); });
    });
  }

  // Each is a sum, or the case's own reduction, of elements from anywhere in one of the inputs. Zeros may
  // stand in for some, and an average may be divided by any number of ranks.
  [[nodiscard]] bool are_reduced_from_elsewhere(double error) const {
    const auto world = std::ssize(plan_.buffers);
    const std::int64_t count = std::max<std::int64_t>(terms_, 1);
    if (count > kMostRoundingTerms * 2) return false;
    const bool knows_source =
        std::ranges::any_of(inputs_, [&](const auto& entry) { return holds_terms(entry.second); });
    return std::ranges::any_of(inputs_, [&](const auto& entry) {
      if (knows_source && !holds_terms(entry.second)) return false;
      std::vector<double> points = {0};
      for (const Tensor& tensor : entry.second) {
        for (const Bits bits : tensor.elements) points.push_back(number_of(tensor.dtype, bits).real());
      }
      const bool has_specials =
          !std::ranges::all_of(points, [](double point) { return std::isfinite(point); });
      const bool rounds_terms = op_ == ReduceOp::avg || error > error_ || entry.second[0].dtype != real_;
      const Intervals pool(points, rounds_terms ? error : 0);
      Intervals results = pool;
      for (std::int64_t i = 1; i < count && !is_extremum(op_); ++i)
        results = results.combined(pool, op_ == ReduceOp::prod, error);
      const double span = is_integral(real_) ? std::ldexp(1.0, 8 * format_of(real_).bytes) : 0;
      const bool overflows = results.largest_magnitude() > top();
      if (span > 0 && overflows && op_ == ReduceOp::prod) return are_wrapped_products(entry.second, count);
      return std::ranges::all_of(wrong_parts(), [&](Bits bits) {
        const double value = number_of(real_, bits).real();
        if (!std::isfinite(value)) return has_specials || overflows;
        for (std::int64_t divisor = 1; divisor <= (op_ == ReduceOp::avg ? world : 1); ++divisor) {
          const auto factor = static_cast<double>(divisor);
          const double distance =
              error * std::abs(value) * factor + (span > 0 ? factor - 1 : factor * decode(real_, 1));
          for (std::int64_t wraps = span > 0 ? -count : 0; wraps <= (span > 0 ? count : 0); ++wraps) {
            if (results.reaches(value * factor + static_cast<double>(wraps) * span, distance)) return true;
          }
        }
        return false;
      });
    });
  }

  // Products that wrap lie anywhere, so they are listed. If there are too many, they have no bound.
  [[nodiscard]] bool are_wrapped_products(const std::vector<Tensor>& tensors, std::int64_t count) const {
    constexpr std::size_t kMostProducts = 1 << 18;
    std::unordered_set<Bits> factors = {0};
    for (const Tensor& tensor : tensors) factors.insert(tensor.elements.begin(), tensor.elements.end());
    std::unordered_set<Bits> products = factors;
    for (std::int64_t i = 1; i < count; ++i) {
      if (products.size() * factors.size() > kMostProducts) return true;
      for (const Bits product : std::exchange(products, {})) {
        for (const Bits factor : factors) products.insert(product * factor & all_ones(dtype_));
      }
    }
    return all([&](Bits bits) { return products.contains(bits); });
  }

  // G1 draws small whole numbers, and gives y * y or 2 * y * g. Only averages and products make fractions.
  [[nodiscard]] bool are_small_products() const {
    if (dtype_ != DType::f32 && dtype_ != DType::f64) return false;
    double most = 0;
    bool is_whole = op_ != ReduceOp::avg;
    for (const std::vector<Buffer>& buffers : plan_.buffers) {
      for (const Buffer& buffer : buffers)
        is_whole = is_whole && std::ranges::count(partial_ops(buffer.placements), ReduceOp::avg) == 0;
    }
    for (const auto& [stem, tensors] : inputs_) {
      for (const Tensor& tensor : tensors) {
        for (const Bits bits : tensor.elements) {
          const double value = number_of(tensor.dtype, bits).real();
          if (!(std::abs(value) <= 1024) || std::fmod(value, 0.5) != 0) return false;
          is_whole = is_whole && std::fmod(value, 1) == 0;
          most = std::max(most, std::abs(value));
        }
      }
    }
    // A value that is not reduced is at most 99, and one that is has terms of at most 9 units (I5).
    const auto world = static_cast<double>(plan_.buffers.size());
    const double reduced = std::min(most, 9 * world) * world;
    const double limit = 2 * std::max(most, reduced) * (is_whole ? std::max(most, reduced) * world : reduced);
    return all([&](Bits bits) {
      const double value = std::abs(decode(dtype_, bits));
      const bool fits = is_whole ? std::fmod(value, 2) == 0 || std::fmod(std::sqrt(value), 1) == 0
                                 : std::fmod(value * 64 * world * world, 1) == 0;
      return fits && value <= limit;
    });
  }

  // G1's 2 * y * g, where either factor may have been read from the gaps of a view.
  [[nodiscard]] bool are_products_in_memory() const {
    if (dtype_ != DType::f32 && dtype_ != DType::f64) return false;
    std::set<double> factors = {0};
    for (const std::vector<Buffer>& buffers : plan_.buffers) {
      for (const Buffer& buffer : buffers) {
        if (buffer.view.dtype != dtype_) continue;
        for (const std::optional<Tensor>& held : {read(buffer.view), read_densely(buffer.view)}) {
          for (const Bits bits : held.value_or(Tensor{}).elements) {
            if (std::isfinite(decode(dtype_, bits))) factors.insert(decode(dtype_, bits));
          }
        }
      }
    }
    return factors.size() <= 512 && all([&](Bits bits) {
             return std::ranges::any_of(factors, [&](double y) {
               return std::ranges::any_of(factors,
                                          [&](double g) { return encode(dtype_, 2 * y * g) == bits; });
             });
           });
  }

  // Each rounding of a sum and of its quotient costs half a unit in the last place.
  [[nodiscard]] bool are_close_in_f32() const {
    const Tensor& right = discrepancy_.expected.alternatives[0];
    return right.dtype == dtype_ && right.shape == discrepancy_.actual.shape &&
           std::ranges::all_of(positions_, [&](std::int64_t i) {
             const Number wanted = number_of(dtype_, right.elements[i]);
             const Number seen = number_of(dtype_, discrepancy_.actual.elements[i]);
             return std::abs(seen - wanted) <= 0x1p-22 * std::abs(wanted);
           });
  }

  const Discrepancy& discrepancy_;
  const Plan& plan_;
  ReduceOp op_;
  DType dtype_;
  DType real_;  // the type of its parts, if it is complex
  std::int64_t terms_;
  double error_;  // of one rounding, with room to spare
  Indices positions_;
  std::vector<Bits> wrong_;                            // the elements at those positions
  std::map<std::string, std::vector<Tensor>> inputs_;  // by the stem of their names, over all ranks
  bool has_views_ = false;
};

}  // namespace

std::optional<Tensor> read_densely(View view) {
  view.strides = row_major_strides(view.shape);
  return read(view);
}

bool is_filled(const Discrepancy& discrepancy, const Indices& wrong) {
  const Tensor& actual = discrepancy.actual;
  const Tensor& right = discrepancy.expected.alternatives.at(0);
  if (wrong.size() < 6 || actual.shape != right.shape) return false;
  const Bits fill = actual.elements[wrong[0]];
  const double size = std::abs(number_of(actual.dtype, fill));
  if (size == 0 || !std::isfinite(size) || fill == poison(actual.dtype, {}).elements[0]) return false;
  std::unordered_set<Bits> replaced;
  for (const std::int64_t i : wrong) {
    if (actual.elements[i] != fill) return false;
    replaced.insert(canonical(right.dtype, right.elements[i]));
  }
  return replaced.size() >= 6;
}

Strings bounds_of(const Discrepancy& discrepancy, const Plan& plan, const Indices& wrong, bool only_moved) {
  return wrong.empty() ? Strings{} : Bounds(discrepancy, plan, wrong).names(only_moved);
}

}  // namespace rankdiff
