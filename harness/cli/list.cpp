// rankdiff list
#include <fmt/core.h>

#include "harness/cli/commands.h"
#include "harness/drivers/driver.h"

namespace rankdiff {

Request request_of(const Invocation& invocation) {
  const Config& config = invocation.config;
  return {config.selectors, config.cases,     tier_named(config.tier), config.worlds,
          config.seed,      invocation.share, possible_drivers(config)};
}

ExitCode list_command(const Invocation& invocation) {
  Request request = request_of(invocation);
  const bool named = !request.selectors.empty() || !request.cases.empty();
  if (named && invocation.config.drivers.empty()) request.drivers.clear();
  const Selection selection(request);
  for (const auto& [world, count] : selection.counts()) {
    selection.for_each(world, [](const Case& c) { fmt::print("{}\n", c.id()); });
  }
  return ExitCode::ok;
}

}  // namespace rankdiff
