#include "harness/session/cell_list.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "cases/suites/catalog.h"
#include "harness/drivers/driver.h"

namespace rankdiff {
namespace {

// By suite, driver and world size: the arguments that select its cases. A selector must match something in
// each run that is given it.
using Parts = std::map<std::tuple<std::string, std::string, int>, std::set<std::string>>;

constexpr int kAnyWorld = 0;

void add_parts(Request request, Strings selectors, Strings cases, Parts& parts) {
  const std::string argument = !selectors.empty() ? selectors[0] : !cases.empty() ? "--case=" + cases[0] : "";
  request.selectors = std::move(selectors);
  request.cases = std::move(cases);
  const Selection selection(request);
  for (const auto& [size, count] : selection.counts()) {
    selection.for_each(size, [&, world = size](const Case& c) {
      for (const Coverage& driver : request.drivers) {
        if (driver.covers(c))
          parts[{c.suite().name, driver.driver, world}].insert(argument.empty() ? c.suite().name : argument);
      }
    });
  }
}

}  // namespace

Strings list_cells(const Invocation& invocation) {
  const Config& config = invocation.config;
  const Request request = request_of(invocation);
  Parts parts;
  const auto add_own = [&](const std::string& text, const std::string& argument) {
    if (!config.code.has_cases() || suite_of(text) != kUserSuite) return false;
    for (const Coverage& driver : request.drivers) {
      if (contains(driver.suites, kUserSuite))
        parts[{std::string(kUserSuite), driver.driver, kAnyWorld}].insert(argument);
    }
    return true;
  };
  for (const std::string& selector : config.selectors) {
    if (!add_own(selector, selector)) add_parts(request, {selector}, {}, parts);
  }
  for (const std::string& id : config.cases) {
    if (!add_own(id, "--case=" + id)) add_parts(request, {}, {id}, parts);
  }
  if (config.selectors.empty() && config.cases.empty()) {
    add_own(std::string(kUserSuite), std::string(kUserSuite));
    add_parts(request, {}, {}, parts);
  }
  if (parts.empty()) throw UsageError("none of these drivers runs cases of your own");

  Strings lines;
  for (const auto& [part, arguments] : parts) {
    const auto& [suite, driver, world] = part;
    for (const std::string& backend : driver_named(driver).backends) {
      if (!config.backends.empty() && !contains(config.backends, backend)) continue;
      lines.push_back(fmt::format("{} {} {} {} {}", suite, driver, backend,
                                  world == kAnyWorld ? "any" : std::to_string(world),
                                  join({arguments.begin(), arguments.end()}, " ")));
    }
  }
  return lines;
}

}  // namespace rankdiff
