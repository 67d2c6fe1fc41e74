#include "harness/session/invocation.h"

#include <fmt/core.h>

#include "harness/drivers/driver.h"

namespace rankdiff {

PairCovers pair_covers();

void tell(const std::string& message) { fmt::print(stderr, "rankdiff: {}\n", one_line(message)); }

Request request_of(const Invocation& invocation) {
  const Config& config = invocation.config;
  return {config.selectors, config.cases,     tier_named(config.tier),  config.worlds,
          config.seed,      invocation.share, possible_drivers(config), {},
          pair_covers()};
}

}  // namespace rankdiff
