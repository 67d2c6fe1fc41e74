// From what the user asked for to a selection of cases.
#include "harness/cli/commands.h"
#include "harness/drivers/driver.h"

namespace rankdiff {

PairCovers pair_covers();

Request request_of(const Invocation& invocation) {
  const Config& config = invocation.config;
  return {config.selectors, config.cases,     tier_named(config.tier),  config.worlds,
          config.seed,      invocation.share, possible_drivers(config), {},
          pair_covers()};
}

}  // namespace rankdiff
