// rankdiff explain and rankdiff repro. Neither needs a build.
#include "harness/tools/explain/explain.h"

#include <fmt/core.h>

#include "cases/suites/catalog.h"
#include "harness/cli/commands.h"
#include "harness/drivers/driver.h"
#include "harness/drivers/torch/own_script.h"

namespace rankdiff {
namespace {

// The first that the config names, or else the topmost that can run the case.
const Driver& driver_of(const Config& config, const Case& c) {
  if (is_user_case(c.id()))
    throw UsageError(fmt::format("'{}' is a case of your own; 'rankdiff repro' prints its script", c.id()));
  for (const char* name : {"torch", "paddle", "nccl"}) {
    if (config.drivers.empty() && driver_named(name).covers(c)) return driver_named(name);
  }
  const Driver& driver = driver_named(config.drivers.empty() ? "torch" : config.drivers[0]);
  require_covered(c, {driver});
  return driver;
}

Conventions conventions_of(const Config& config, const Driver& driver) {
  const bool named = !config.backends.empty() && contains(driver.backends, config.backends[0]);
  return driver.conventions(named ? config.backends[0] : driver.backends[0]);
}

}  // namespace

ExitCode explain_command(const Config& config, const std::string& id) {
  const Case c = parse_case(id);
  const Driver& driver = driver_of(config, c);
  const Conventions conventions = conventions_of(config, driver);
  const Plan plan = c.suite().plan(c, conventions);
  const std::string call =
      script_for(driver, {.c = c, .plan = plan, .conventions = conventions, .only_the_call = true});
  fmt::print("{}", explanation(c, plan, call));
  return ExitCode::ok;
}

ExitCode repro_command(const Config& config, const std::string& id) {
  const Case c = parse_case(id);
  if (is_user_case(c.id())) {
    fmt::print("{}",
               script_for_own_case(c, config.code, conventions_of(config, driver_named("torch")).backend));
    return ExitCode::ok;
  }
  const Driver& driver = driver_of(config, c);
  const Conventions conventions = conventions_of(config, driver);
  fmt::print("{}", script_for(driver, {c, c.suite().plan(c, conventions), conventions,
                                       "One rankdiff case, through " + driver.driver,
                                       config.code.all_preloads(), config.timeout}));
  return ExitCode::ok;
}

}  // namespace rankdiff
