#include "cases/core/inputs.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "cases/model/text.h"

namespace rankdiff {
namespace {

// One element of every term.
using Column = std::vector<Bits>;

// The bits of a whole number that the type holds exactly.
int precision_of(DType dtype) {
  if (is_floating(dtype)) return format_of(dtype).fraction_bits + 1;
  return std::min(static_cast<int>(std::bit_width(largest(dtype))) - 1, 61);
}

std::int64_t odd_part(int count) { return count >> std::countr_zero(static_cast<unsigned>(count)); }

// Draws the columns of one recipe, for a real type.
class Columns {
 public:
  Columns(const Recipe& recipe, DType dtype, Random& random, std::int64_t& counter)
      : recipe_(recipe), dtype_(dtype), narrowest_(dtype), random_(random), counter_(counter) {
    if (is_floating(recipe.dtype)) {
      types_ = recipe.exact_in;
      if (recipe.rounds_to) types_.push_back(*recipe.rounds_to);
    }
    for (const DType type : types_) {
      if (precision_of(type) < precision_of(narrowest_)) narrowest_ = type;
    }
  }

  Column next() {
    Column column = undithered();
    if (recipe_.rounds_to && is_floating(recipe_.dtype)) {
      for (Bits& term : column) term = dithered(term, *recipe_.rounds_to);
    }
    return column;
  }

 private:
  template <typename Draw>
  Column each(const Draw& draw) {
    Column column(recipe_.terms);
    for (int term = 0; term < recipe_.terms; ++term) column[term] = draw(term);
    return column;
  }

  Column undithered() {
    const bool small = recipe_.values == Values::small;
    const std::optional<ReduceOp> op = recipe_.op;
    if (dtype_ == DType::boolean) return truths();
    if (op && (!is_defined(*op, recipe_.dtype))) return Column(recipe_.terms, addends()[0]);
    if (op == ReduceOp::prod && !is_integral(dtype_) && !unordered()) return factors();
    if (op && is_extremum(*op) && (small || recipe_.spread > 1)) return distinct();
    if (recipe_.spread > 1 || (op == ReduceOp::avg && !unordered())) return addends();
    if (op && small) return addends();
    if (op == ReduceOp::sum && !is_integral(dtype_) && !unordered()) return addends();
    if (small)
      return each(
          [&](int) { return from_integer(dtype_, counter_++ % std::min<std::int64_t>(99, budget()) + 1); });
    if (recipe_.values == Values::extreme) return each([&](int) { return special(); });
    if (op && recipe_.values == Values::rounding && is_floating(dtype_))
      return each([&](int) { return ordinary(); });
    return each([&](int) { return operand(); });
  }

  // Whether the judge accepts every order, which it can for real floating types only.
  [[nodiscard]] bool unordered() const {
    return depends_on_order(recipe_.values) && is_floating(recipe_.dtype);
  }

  [[nodiscard]] std::int64_t budget() const { return std::int64_t{1} << precision_of(narrowest_); }

  // Every mantissa is a multiple of this, so that each division on the way is exact.
  [[nodiscard]] std::int64_t unit() const {
    const int divisor = recipe_.op == ReduceOp::avg ? recipe_.terms : 1;
    return is_integral(dtype_) ? divisor : odd_part(divisor) * odd_part(recipe_.spread);
  }

  // The largest sum of magnitudes, in units, that stays exact.
  [[nodiscard]] std::int64_t room() const { return budget() / unit() / recipe_.spread; }

  // An exponent that keeps a full significand, and an eighth of its last bit, within every format.
  int exponent() {
    if (is_integral(dtype_) || recipe_.values == Values::small) return 0;
    return static_cast<int>(random_.below(8)) - 4 - std::max(0, precision_of(narrowest_) - 8);
  }

  std::int64_t sign() { return !is_unsigned(dtype_) && random_.one_in(2) ? -1 : 1; }

  [[nodiscard]] Bits number(std::int64_t mantissa, int exponent) const {
    if (is_integral(dtype_)) return from_integer(dtype_, mantissa);
    return encode(dtype_, std::ldexp(static_cast<double>(mantissa), exponent));
  }

  // I2: one exponent, and mantissas whose magnitudes together fit the significand.
  Column addends() {
    std::int64_t most = room() / recipe_.terms;
    if (recipe_.values == Values::small)
      most = std::min(most, std::clamp<std::int64_t>(255 / recipe_.terms / unit(), 1, 9));
    const std::int64_t active = most > 0 ? recipe_.terms : room();  // too few bits: the terms take turns
    const std::int64_t first = random_.below(recipe_.terms);
    const int scale = exponent();
    return each([&](int term) {
      if ((term + first) % recipe_.terms >= active) return Bits{0};
      const std::int64_t magnitude = 1 + random_.below(most);
      return number(sign() * magnitude * unit(), scale);
    });
  }

  // I2: one term has a mantissa, and the rest are signed powers of two.
  Column factors() {
    const bool small = recipe_.values == Values::small;
    const std::int64_t most = small ? std::min<std::int64_t>(room(), 9) : room();
    const std::int64_t mantissa = most > 0 ? (1 + random_.below(most)) * unit() : 0;
    const int scale = small ? 0 : 1 - static_cast<int>(std::bit_width(static_cast<std::uint64_t>(mantissa)));
    const std::int64_t first = recipe_.dtype == DType::c64 ? 0 : random_.below(recipe_.terms);
    return each([&](int term) {
      const std::int64_t turn = (term + first) % recipe_.terms;
      if (turn == 0) return number(sign() * mantissa, scale);
      const int power = turn > 3 ? 0 : static_cast<int>(sign());
      return number(sign(), power);
    });
  }

  // No ties, so that an extremum has a derivative.
  Column distinct() {
    const std::int64_t first = random_.below(recipe_.terms);
    const std::int64_t lowest = is_unsigned(dtype_) ? 1 : 3 - random_.below(recipe_.terms + 4);
    return each([&](int term) {
      return number(std::clamp(lowest + (term + first) % recipe_.terms, -room(), room()) * unit(), 0);
    });
  }

  // Both outcomes stay likely however many terms there are.
  Column truths() {
    const std::optional<ReduceOp> op = recipe_.op;
    if (op == ReduceOp::avg) return Column(recipe_.terms, random_.bits() & 1);
    const bool needs_all = op == ReduceOp::prod || op == ReduceOp::min || op == ReduceOp::band;
    const int odds = op && op != ReduceOp::bxor ? std::max(recipe_.terms, 2) : 2;
    return each([&](int) { return random_.one_in(odds) != needs_all ? Bits{1} : Bits{0}; });
  }

  // I1, for data that moves and for reductions that cannot round.
  Bits operand() {
    Bits bits = whole_format();
    const std::optional<ReduceOp> op = recipe_.op;
    if (op && is_floating(dtype_)) {  // an extremum: N8 leaves NaN and the sign of zero open
      while (std::isnan(decode(dtype_, bits)) || bits == sign_bit(dtype_)) bits = whole_format();
    }
    if (op == ReduceOp::prod) return bits | 1;  // wrapping products of even numbers end in zero
    if (op == ReduceOp::band) return (bits | random_.bits()) & all_ones(dtype_);
    if (op == ReduceOp::bor) return bits & random_.bits();
    return bits;
  }

  Bits whole_format() {
    return random_.one_in(5) ? special() : widened(random_.bits() & all_ones(narrowest_));
  }

  Bits special() {
    const Bits top = largest(narrowest_);
    const Bits least_normal = Bits{1} << format_of(narrowest_).fraction_bits;
    const Column magnitudes = {0,       1,   least_normal - 1, least_normal,
                               top - 1, top, top + 1,          sign_bit(narrowest_) - 1};
    const Bits magnitude = magnitudes[random_.below(std::ssize(magnitudes))];
    return widened((magnitude ^ (random_.one_in(2) ? sign_bit(narrowest_) : 0)) & all_ones(narrowest_));
  }

  // I4: every mantissa bit, in a few neighbouring binades.
  Bits ordinary() {
    const std::int64_t mantissa = budget() / 2 + random_.below(budget() / 2);
    const int scale = static_cast<int>(random_.below(4)) - 1 - precision_of(narrowest_);
    return number(sign() * mantissa, scale);
  }

  // An element of the narrowest type, as one of the recipe's type that every type on the way holds.
  [[nodiscard]] Bits widened(Bits bits) const {
    const auto through = [&](Bits value, DType type) {
      return cast(cast(value, dtype_, type), type, dtype_);
    };
    bits = cast(bits, narrowest_, dtype_);
    for (const DType type : types_) bits = through(bits, type);
    const auto holds = [&](DType type) {
      return canonical(dtype_, through(bits, type)) == canonical(dtype_, bits);
    };
    return std::ranges::all_of(types_, holds) ? bits : from_integer(dtype_, 1);
  }

  // I3: a neighbour that `target` rounds back to the same element, be it a tie or not, rounding once or
  // twice.
  Bits dithered(Bits bits, DType target) {
    const double value = decode(dtype_, bits);
    if (!std::isfinite(value) || value == 0) return bits;
    const double half_step = std::ldexp(1.0, std::ilogb(value) - precision_of(target));
    const double share = random_.one_in(4) ? 1 : static_cast<double>(1 + random_.below(255)) / 256;
    const Bits neighbour = encode(dtype_, value + static_cast<double>(sign()) * share * half_step);
    const Bits wanted = cast(bits, dtype_, target);
    const bool returns =
        cast(neighbour, dtype_, target) == wanted && encode(target, decode(dtype_, neighbour)) == wanted;
    return returns ? neighbour : bits;
  }

  const Recipe& recipe_;
  DType dtype_;
  DType narrowest_;
  std::vector<DType> types_;
  Random& random_;
  std::int64_t& counter_;
};

}  // namespace

Inputs::Inputs(std::string_view case_id, bool repeating)
    : random_(stable_hash(case_id)), repeating_(repeating) {}

std::vector<Tensor> Inputs::draw(const Recipe& recipe) {
  const bool complex = recipe.dtype == DType::c64;
  Columns columns(recipe, complex ? DType::f32 : recipe.dtype, random_, counter_);
  std::vector<Tensor> terms(recipe.terms, filled(recipe.dtype, recipe.shape, 0));
  for (std::int64_t i = 0; i < element_count(recipe.shape); ++i) {
    if (repeating_ && i >= kPeriod) {
      for (Tensor& term : terms) term.elements[i] = term.elements[i - kPeriod];
      continue;
    }
    const Column real = columns.next();
    Column imaginary = complex ? columns.next() : Column();
    if (complex && recipe.op == ReduceOp::prod) std::fill(imaginary.begin() + 1, imaginary.end(), 0);
    for (int term = 0; term < recipe.terms; ++term) {
      terms[term].elements[i] = complex ? make_complex(real[term], imaginary[term]) : real[term];
    }
  }
  return terms;
}

}  // namespace rankdiff
