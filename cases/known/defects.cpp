#include "cases/known/defects.h"

#include <algorithm>

namespace rankdiff {

bool KnownDefect::affects(const Release& release) const {
  return (!since || *since <= release) && (!fixed || release < *fixed);
}

bool KnownDefect::covers(const Traits& traits) const {
  return std::ranges::any_of(when, [&](const Condition& condition) { return holds(condition, traits); });
}

bool KnownDefect::shows(Status status, const std::string& sign, const Traits& traits) const {
  return std::ranges::count(statuses, status) > 0 &&
         std::ranges::any_of(signatures, [&](const Signature& signature) {
           return mentions(sign, signature.pattern) && holds(signature.when, traits);
         });
}

const KnownDefect* explain_failure(const std::vector<KnownDefect>& defects, const Result& result,
                                   const Traits& traits, const Release& release) {
  const KnownDefect* first = nullptr;
  for (const std::string& sign : result.signs.empty() ? Strings{result.symptom} : result.signs) {
    const auto found = std::ranges::find_if(defects, [&](const KnownDefect& defect) {
      return defect.affects(release) && defect.shows(result.status, sign, traits) && defect.covers(traits);
    });
    if (found == defects.end()) return nullptr;
    if (first == nullptr) first = &*found;
  }
  return first;
}

}  // namespace rankdiff
