// rankdiff list
#include <fmt/core.h>

#include "harness/cli/commands.h"

namespace rankdiff {

Request request_of(const Invocation& invocation) {
  const Config& config = invocation.config;
  return {config.selectors, config.cases, tier_named(config.tier),
          config.worlds,    config.seed,  invocation.share};
}

ExitCode list_command(const Invocation& invocation) {
  const Selection selection(request_of(invocation));
  for (const auto& [world, count] : selection.counts()) {
    selection.for_each(world, [](const Case& c) { fmt::print("{}\n", c.id()); });
  }
  return ExitCode::ok;
}

}  // namespace rankdiff
