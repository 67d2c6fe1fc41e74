#include "cases/suites/sequence/steps.h"

#include <fmt/core.h>

#include "cases/model/error.h"
#include "cases/suites/operator/table.h"

namespace rankdiff {
namespace {

std::optional<Shape> broadcast_together(Shape longer, Shape shorter) {
  if (longer.size() < shorter.size()) std::swap(longer, shorter);
  auto own = longer.rbegin();
  for (auto other = shorter.rbegin(); other != shorter.rend(); ++other, ++own) {
    if (*own != *other && *own != 1 && *other != 1) return std::nullopt;
    *own = std::max(*own, *other);
  }
  return longer;
}

std::optional<Shape> shape_after(const std::string& effect, Shape x, const Shape& y) {
  if (effect == "same") return x;
  if (effect == "y") return y;
  if (effect == "scalar") return Shape();
  if (effect == "flat") return Shape{element_count(x)};
  if (effect == "both") return broadcast_together(x, y);
  if (effect == "from_y") return broadcast_together(x, y) == x ? std::optional(x) : std::nullopt;
  if (effect == "lift") x.insert(x.begin(), 1);
  if (x.empty() || (effect == "rest" && x[0] < 2) || (effect == "pair" && x.back() < 2)) return std::nullopt;
  if (effect == "turn") std::ranges::reverse(x);
  if (effect == "drop") x.erase(x.begin());
  if (effect == "top") x[0] = 1;
  if (effect == "rest") --x[0];
  if (effect == "twice") x[0] *= 2;
  if (effect == "side") x.back() = 1;
  if (effect == "pair") x.back() = 2;
  return x;
}

}  // namespace

const std::vector<SequenceStep>& sequence_steps() {
  static const std::vector<SequenceStep> all = [] {
    std::vector<SequenceStep> read;
    for (const Strings& row : rows_of_table("steps.txt"))
      read.push_back({row.at(0), row.at(1), row.at(2), row.at(3), row.at(4)});
    return read;
  }();
  return all;
}

const SequenceStep& step_named(std::string_view name) {
  const auto found = std::ranges::find(sequence_steps(), name, &SequenceStep::name);
  if (found != sequence_steps().end()) return *found;
  Strings names;
  for (const SequenceStep& step : sequence_steps()) names.push_back(step.name);
  throw UsageError(fmt::format("there is no step '{}'; {}", name, hint(name, names)));
}

bool take_step(const SequenceStep& step, std::vector<Shape>& live) {
  const std::optional<Shape> shape = shape_after(step.effect, live.back(), live.at(live.size() - 2));
  if (shape && !step.is('m')) live.push_back(*shape);
  return shape.has_value();
}

}  // namespace rankdiff
