#include "harness/session/user_cases.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "cases/suites/catalog.h"
#include "matrix/os/interrupt.h"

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
    for (const auto& [id, own] : entry.probe.user_cases) ids.insert(id);
    if (!entry.probe.user_problem.empty()) problem = entry.probe.user_problem;
  }
  const auto loads = [](const Started& entry) {
    return entry.server && entry.server->driver().has_python() && entry.probe.user_problem.empty();
  };
  if (!problem.empty() && std::ranges::none_of(started, loads)) {
    const Strings earlier = baseline ? user_cases_in(*baseline) : Strings{};
    // Where the baseline lost no case, what does not load is new, and nothing else would show it.
    if (std::ranges::all_of(earlier, [&](const std::string& id) { return ids.contains(id); }))
      throw UsageError("your own cases load on no build: " + problem);
    ids.insert(earlier.begin(), earlier.end());
  }
  if (ids.empty() && !config.code.cases.empty() && std::ranges::any_of(started, loads))
    throw UsageError(fmt::format("there is no function with @rankdiff.case or @rankdiff.parity in {}",
                                 join(config.code.cases, ", ")));
  for (const std::string& id : config.cases) {
    if (is_user_case(id) && ids.count(parse_case(id).id()) == 0)
      throw UsageError(fmt::format(
          "'{}' is none of your own cases{}", id,
          ids.empty() ? "; name their file with --user-cases" : "; " + hint(id, {ids.begin(), ids.end()})));
  }
  return {ids.begin(), ids.end()};
}

Strings listed_user_cases(Config config) {
  const auto is_ours = [](const std::string& selector) {
    return parse_selector(selector).suite == kUserSuite;
  };
  const bool is_wanted =
      config.selectors.empty() ? config.cases.empty() : std::ranges::any_of(config.selectors, is_ours);
  if (!is_wanted || config.code.cases.empty()) {
    Strings ids;
    for (const Command& command : config.code.commands) ids.push_back(command.id());
    return ids;
  }
  catch_interrupts();
  config.builds = {config.builds.back()};
  config.drivers = {"torch"};
  config.hosts = 1;
  const std::vector<Started> started = start_builds(config, provide_builds(config));
  if (!started.back().server)
    throw RunError("only a build can list your own cases: " + started.back().probe.build.problem);
  return user_cases_of(config, started, std::nullopt);
}

}  // namespace rankdiff
