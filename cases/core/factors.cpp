#include "cases/core/factors.h"

#include <algorithm>
#include <utility>

#include "cases/core/notation.h"

namespace rankdiff {
namespace {

const Strings& large_shapes() {
  static const Strings shapes = {"262147", "66048x4"};
  return shapes;
}

}  // namespace

std::size_t dims_in(std::string_view extents) {
  return extents == "scalar" ? 0 : std::ranges::count(extents, 'x') + 1;
}

bool has_float_dtype(const Picks& picks) { return is_floating(parse_dtype(picks["dtype"])); }

bool has_wide_dtype(const Picks& picks) { return picks["dtype"] == "f32" || picks["dtype"] == "f64"; }

bool is_large(const Picks& picks) { return contains(large_shapes(), picks["shape"]); }

Factor shape_factor(std::string plainest) {
  Factor factor{"shape",
                {std::move(plainest), "scalar", "0", "1", "2", "3", "4", "7", "0x4", "4x0", "1x5", "5x3",
                 "4x4", "2x1x3", "1x2x1x1", "1x4x2x3"}};
  factor.isolated = large_shapes();
  factor.degenerate = {"0", "0x4", "4x0"};
  factor.values.insert(factor.values.end(), factor.isolated.begin(), factor.isolated.end());
  return factor;
}

Factor dtype_factor() {
  Factor factor{"dtype", {"f32", "f64", "f16", "bf16", "i64", "i32", "i8", "u8", "bool", "c64"}};
  factor.isolated = {"i16", "e4m3fn", "e5m2", "e4m3fnuz", "e5m2fnuz"};
  factor.values.insert(factor.values.end(), factor.isolated.begin(), factor.isolated.end());
  return factor;
}

std::vector<Factor> layout_factors(Strings sides, bool isolated) {
  const auto laid_out = [](const Picks& picks) {
    return picks["layout"] == "strided" || picks["layout"] == "transposed";
  };
  Factor layout{"layout",
                {"contiguous", "offset", "strided", "transposed"},
                [](const Picks& picks, std::string_view value) {
                  return value == "contiguous" || value == "offset" ||
                         dims_in(picks["shape"]) >= (value == "strided" ? 1U : 2U);
                }};
  Factor side{"layout_on", std::move(sides), [=](const Picks& picks, std::string_view value) {
                return value == kOmitted || (laid_out(picks) && (value != "grad" || picks["order"] != "0"));
              }};
  side.values.emplace(side.values.begin(), kOmitted);
  Factor ranks = factor_if("layout_ranks", {"first", "last"}, laid_out);
  if (isolated) {
    layout.isolated = {"strided", "transposed"};
    for (Factor* refinement : {&side, &ranks}) {
      refinement->isolated.assign(refinement->values.begin() + 1, refinement->values.end());
      refinement->refines = layout.name;
    }
  }
  return {std::move(layout), std::move(side), std::move(ranks)};
}

void append(std::vector<Factor>& factors, std::vector<Factor> more) {
  for (Factor& factor : more) factors.push_back(std::move(factor));
}

}  // namespace rankdiff
