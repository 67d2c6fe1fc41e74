// rankdiff explain and rankdiff repro. Neither needs a build.
#include "harness/explain/explain.h"

#include <fmt/core.h>

#include "cases/catalog.h"
#include "harness/cli/commands.h"

namespace rankdiff {
namespace {

Conventions conventions_of(const Config& config) {
  return config.backends.empty() ? Conventions{} : Conventions{config.backends[0]};
}

}  // namespace

ExitCode explain_command(const Config& config, const std::string& id) {
  fmt::print("{}", explanation(driver_named(config.driver), parse_case(id), conventions_of(config)));
  return ExitCode::ok;
}

ExitCode repro_command(const Config& config, const std::string& id) {
  const Case c = parse_case(id);
  const Conventions conventions = conventions_of(config);
  fmt::print("{}", script_for(driver_named(config.driver),
                              {c, c.suite().plan(c, conventions), conventions,
                               "One rankdiff case, with torch alone", config.preloads, config.timeout}));
  return ExitCode::ok;
}

}  // namespace rankdiff
