#include "harness/session/user_cases.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "cases/suites/catalog.h"

namespace rankdiff {
namespace {

Strings user_cases_in(const Run& run) {
  Strings ids;
  for (const CellResults& entry : run.cells) {
    for (const auto& [id, result] : entry.results) {
      if (is_user_case(id)) ids.push_back(id);
    }
  }
  return ids;
}

}  // namespace

Strings user_cases_of(const Config& config, const std::vector<Started>& started,
                      const std::optional<Run>& baseline) {
  std::set<std::string> ids;
  std::string problem;
  for (const Started& entry : started) {
    ids.insert(entry.probe.user_cases.begin(), entry.probe.user_cases.end());
    if (!entry.probe.user_problem.empty()) problem = entry.probe.user_problem;
  }
  const auto loads = [](const Started& entry) {
    return entry.server && entry.server->driver().has_python() && entry.probe.user_problem.empty();
  };
  if (!problem.empty() && std::ranges::none_of(started, loads)) {
    const Strings earlier = baseline ? user_cases_in(*baseline) : Strings{};
    if (earlier.empty()) throw UsageError("your own cases load on no build: " + problem);
    ids.insert(earlier.begin(), earlier.end());
  }
  if (ids.empty() && !config.code.cases.empty() && std::ranges::any_of(started, loads))
    throw UsageError(
        fmt::format("there is no function with @rankdiff.case in {}", join(config.code.cases, ", ")));
  for (const std::string& id : config.cases) {
    if (is_user_case(id) && ids.count(parse_case(id).id()) == 0)
      throw UsageError(fmt::format(
          "'{}' is none of your own cases{}", id,
          ids.empty() ? "; name their file with --user-cases" : "; " + hint(id, {ids.begin(), ids.end()})));
  }
  return {ids.begin(), ids.end()};
}

}  // namespace rankdiff
