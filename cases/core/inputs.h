// Input values (rules I1 to I5). They are a pure function of the case id and of the order of the draws.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "cases/core/random.h"
#include "reference/numbers/reduction.h"

namespace rankdiff {

enum class Values {
  exact,     // the whole format where data only moves; no order can change a reduction
  small,     // small whole numbers, easy to read, whose products are exact too
  extreme,   // the special values of the format
  rounding,  // reductions really round
};

constexpr bool depends_on_order(Values values) {
  return values == Values::extreme || values == Values::rounding;
}

struct Recipe {
  DType dtype = DType::f32;
  Shape shape;
  Values values = Values::exact;
  std::optional<ReduceOp> op;  // how the terms will be combined, if at all
  int terms = 1;
  int spread = 1;               // the result may be divided among, or added up over, this many ranks
  std::vector<DType> exact_in;  // further floating types that must hold every value on the way
  std::optional<DType>
      rounds_to;  // the terms are cast to this first: they get extra bits, which it must drop
};

// I5: repeating values start over after this many elements. It is prime, so that shards do not line up with
// it.
inline constexpr std::int64_t kPeriod = 13;

class Inputs {
 public:
  explicit Inputs(std::string_view case_id, bool repeating = false);

  std::vector<Tensor> draw(const Recipe& recipe);

 private:
  Random random_;
  bool repeating_;
  std::int64_t counter_ = 0;
};

}  // namespace rankdiff
