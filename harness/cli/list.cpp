// rankdiff list
#include <fmt/core.h>

#include "harness/cli/commands.h"
#include "harness/session/user_cases.h"

namespace rankdiff {

ExitCode list_command(const Invocation& invocation) {
  Request request = request_of(invocation);
  const bool named = !request.selectors.empty() || !request.cases.empty();
  if (named && invocation.config.drivers.empty()) request.drivers.clear();
  request.user_cases = listed_user_cases(invocation.config);
  const Selection selection(request);
  for (const auto& [world, count] : selection.counts()) {
    selection.for_each(world, [](const Case& c) { fmt::print("{}\n", c.id()); });
  }
  return ExitCode::ok;
}

}  // namespace rankdiff
