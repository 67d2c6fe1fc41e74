#include "cases/known/defects.h"

#include <algorithm>

namespace rankdiff {

bool KnownDefect::affects(const Build& build) const {
  if (!package.empty() && !build.packages.contains(package)) return false;
  const Release release = release_of(package.empty() ? build.version : build.packages.at(package));
  return (!since || *since <= release) && (!fixed || release < *fixed);
}

bool KnownDefect::covers(const Traits& traits) const {
  const auto driver = traits.find("driver");
  if (!drivers.empty() && driver != traits.end() && !contains(drivers, driver->second)) return false;
  const auto suite = traits.find("suite");
  if (!suites.empty() && (suite == traits.end() || !contains(suites, suite->second))) return false;
  return std::ranges::any_of(when, [&](const Condition& condition) { return holds(condition, traits); });
}

bool KnownDefect::shows(Status status, const std::string& sign, const Traits& traits) const {
  return std::ranges::count(statuses, status) > 0 &&
         std::ranges::any_of(signatures, [&](const Signature& signature) {
           return mentions(sign, signature.pattern) && holds(signature.when, traits);
         });
}

std::vector<const KnownDefect*> defects_behind(const std::vector<KnownDefect>& defects, const Result& result,
                                               const Traits& traits, const Build& build) {
  std::vector<const KnownDefect*> behind;
  for (const std::string& sign : result.signs.empty() ? Strings{result.symptom} : result.signs) {
    const auto found = std::ranges::find_if(defects, [&](const KnownDefect& defect) {
      return defect.affects(build) && defect.shows(result.status, sign, traits) && defect.covers(traits) &&
             mentions(result.detail, defect.detail);
    });
    if (found == defects.end()) return {};
    behind.push_back(&*found);
  }
  return behind;
}

const KnownDefect* explain_failure(const std::vector<KnownDefect>& defects, const Result& result,
                                   const Traits& traits, const Build& build) {
  const std::vector<const KnownDefect*> behind = defects_behind(defects, result, traits, build);
  if (behind.empty()) return nullptr;
  const KnownDefect* first = *std::ranges::min_element(behind, {}, &KnownDefect::waives);
  const auto cause = std::ranges::find(defects, first->same_cause_as, &KnownDefect::id);
  return cause != defects.end() && cause->affects(build) ? &*cause : first;
}

}  // namespace rankdiff
