#include "harness/judge/choices.h"

#include <fmt/core.h>

#include "cases/core/notation.h"
#include "harness/judge/elements.h"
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
    if (local == nullptr || (!local->value.choice && local->value.methods.empty())) continue;
    const Tensor actual = Reported(check.name, replies).local(local->rank, false);
    Strings parts;
    if (const auto& choice = local->value.choice) {
      const Bits element = canonical(actual.dtype, actual.elements.at(choice->first));
      parts.push_back(fmt::format("{} becomes {}", choice->second, spell_element(actual.dtype, element)));
    }
    if (const std::size_t method = nearest_method(actual, local->value); method > 0)
      parts.push_back("method: " + local->value.methods[method]);
    if (!parts.empty()) return join(parts, "; ");
  }
  return "";
}

}  // namespace rankdiff
