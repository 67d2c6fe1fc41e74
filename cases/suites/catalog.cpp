#include "cases/suites/catalog.h"

#include <fmt/core.h>

#include "cases/model/error.h"

namespace rankdiff {

const Suite& suite_named(std::string_view name) {
  Strings names;
  for (const Suite& suite : suites()) {
    if (suite.name == name) return suite;
    names.push_back(suite.name);
  }
  throw UsageError(fmt::format("there is no suite '{}'; {}", name, hint(name, names)));
}

Case parse_case(std::string_view id) {
  try {
    const CaseId parsed = parse_case_id(id);
    return {suite_named(parsed.suite), parsed.settings};
  } catch (const UsageError& error) {
    throw UsageError(fmt::format("malformed case id '{}': {}", id, error.what()));
  }
}

}  // namespace rankdiff
