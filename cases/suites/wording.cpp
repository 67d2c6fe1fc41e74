#include "cases/suites/wording.h"

#include <algorithm>

#include "cases/suites/catalog.h"

namespace rankdiff {

Strings calls_behind(const CaseId& id) {
  // A stored run may come from a later release, with suites that this one lacks.
  const auto suite = std::ranges::find(suites(), id.suite, &Suite::name);
  if (suite == suites().end()) return {id.suite};
  return suite->calls ? suite->calls(id) : Strings{suite->roles().subject_of(id)};
}

std::map<std::string, std::string> trait_phrases() {
  std::map<std::string, std::string> phrases = {{"elements>=1", "the tensor is not empty"},
                                                {"elements=0", "the tensor is empty"},
                                                {"world>=2", "there are several ranks"}};
  for (const Suite& suite : suites()) phrases.insert(suite.trait_phrases.begin(), suite.trait_phrases.end());
  return phrases;
}

Strings preconditions() {
  Strings clauses = {"elements>=1", "world>=2"};
  for (const Suite& suite : suites())
    clauses.insert(clauses.end(), suite.preconditions.begin(), suite.preconditions.end());
  return clauses;
}

}  // namespace rankdiff
