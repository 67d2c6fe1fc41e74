#include "harness/judge/choices.h"

#include <fmt/core.h>

#include "cases/core/notation.h"
#include "harness/judge/order.h"
#include "harness/judge/reported.h"

namespace rankdiff {

std::string reduction_order(const Plan& plan, const std::vector<Reply>& replies) {
  for (const Check& check : plan.checks) {
    const Reported held(check.name, replies);
    const auto* local = std::get_if<LocalCheck>(&check.what);
    if (local != nullptr && local->value.alternatives.size() > 1 && !local->value.terms.empty())
      return order_that_gives(held.local(local->rank, false), local->value);
    const auto* logical = std::get_if<LogicalCheck>(&check.what);
    if (logical == nullptr || logical->value.alternatives.size() < 2) continue;
    DistTensor actual{logical->mesh, logical->placements, logical->value.alternatives[0].shape};
    for (int rank = 0; rank < logical->mesh.size(); ++rank)
      actual.locals.push_back(held.local(rank, !logical->plain));
    return order_that_gives(logical_value(actual), logical->value);
  }
  return "";
}

std::string choice_made(const Plan& plan, const std::vector<Reply>& replies) {
  for (const Check& check : plan.checks) {
    const auto* local = std::get_if<LocalCheck>(&check.what);
    if (local == nullptr || !local->value.choice) continue;
    const auto& [element, source] = *local->value.choice;
    const Tensor actual = Reported(check.name, replies).local(local->rank, false);
    return fmt::format("{} becomes {}", source,
                       spell_element(actual.dtype, canonical(actual.dtype, actual.elements.at(element))));
  }
  return "";
}

}  // namespace rankdiff
