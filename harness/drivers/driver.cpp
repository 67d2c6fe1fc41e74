#include "harness/drivers/driver.h"

#include <fmt/core.h>

#include <algorithm>

#include "harness/drivers/interpreter.h"
#include "harness/drivers/libtorch/libtorch.h"
#include "harness/drivers/nccl/nccl.h"
#include "harness/drivers/paddle/paddle.h"
#include "harness/drivers/python/python.h"
#include "harness/drivers/torch/torch.h"

namespace rankdiff {
namespace {

std::string driver_of_library(const std::string& path) {
  return fs::is_directory(path) ? "libtorch" : "nccl";
}

Strings names_for(const Config& config, const BuildSource& source) {
  if (!config.drivers.empty()) return config.drivers;
  if (source.is_library) return {driver_of_library(source.python)};
  if (source.python.empty())
    return {mentions(source.spec ? source.spec->packages.at(0) : "", "paddle") ? "paddle" : "torch"};
  return {framework_of(source.python)};
}

void check_demands(const Config& config, const Driver& driver) {
  if (config.hosts > 1 && driver.driver != "torch")
    throw UsageError(fmt::format("--driver {} runs on one host; leave out --hosts", driver.driver));
  const auto has = [&](const std::string& backend) { return contains(driver.backends, backend); };
  if (!config.backends.empty() && std::ranges::none_of(config.backends, has))
    throw UsageError(
        fmt::format("--driver {} has only the backend {}", driver.driver, join(driver.backends, ", ")));
}

}  // namespace

const Driver& driver_named(const std::string& name) {
  static const std::vector<Driver> drivers = {torch_driver(), libtorch_driver(), nccl_driver(),
                                              paddle_driver()};
  Strings names;
  for (const Driver& driver : drivers) {
    if (driver.driver == name) return driver;
    names.push_back(driver.driver);
  }
  throw UsageError(fmt::format("there is no driver '{}'; {}", name, hint(name, names)));
}

std::vector<const Driver*> drivers_for(const Config& config, const BuildSource& source) {
  std::vector<const Driver*> drivers;
  for (const std::string& name : names_for(config, source)) {
    if (std::ranges::count(drivers, &driver_named(name)) == 0) drivers.push_back(&driver_named(name));
  }
  return drivers;
}

std::vector<Coverage> possible_drivers(const Config& config) {
  std::vector<Coverage> drivers;
  bool has_python = false;
  for (const BuildSource& source : config.builds) {
    for (const Driver* driver : drivers_for(config, source)) {
      check_demands(config, *driver);
      has_python = has_python || driver->has_python();
      if (std::ranges::count(drivers, driver->driver, &Coverage::driver) == 0) drivers.push_back(*driver);
    }
  }
  if (!has_python && (!config.code.all_preloads().empty() || config.code.has_cases()))
    throw UsageError(
        "preloads, patches and your own cases are Python code, and no driver of this run has Python");
  return drivers;
}

bool ScriptRequest::needs(const Check& check) const {
  const auto is_named = [&](const Check& one) {
    return failure && failure->symptom.starts_with("wrong ") &&
           failure->symptom.ends_with(" in " + one.name.substr(0, one.name.find('[')));
  };
  return is_named(check) || std::ranges::none_of(plan.checks, is_named);
}

std::vector<Script> scripts_for(const Driver& driver, const std::vector<ScriptRequest>& requests,
                                const std::string& python) {
  if (driver.has_python()) return python_scripts(driver, requests, python);
  std::vector<Script> scripts;
  for (const ScriptRequest& request : requests) {
    const Program program = driver.program({request.c, request.conventions, request.plan.arguments});
    scripts.push_back({request.only_the_call ? steps_of(program) : driver.shell_script(request, program)});
  }
  return scripts;
}

std::string script_for(const Driver& driver, const ScriptRequest& request) {
  const Script script = scripts_for(driver, {request}).at(0);
  if (!script.problem.empty()) throw RunError("its script could not be written:\n" + script.problem);
  return script.text;
}

std::string steps_of(const Program& program) {
  std::string steps = program.setup;
  for (std::size_t rank = 0; rank < program.rank_lines.size(); ++rank) {
    if (!program.rank_lines[rank].empty())
      steps += fmt::format("on rank {}:\n{}", rank, indented(program.rank_lines[rank], 2));
  }
  return program.missing.empty() ? steps + program.body : program.missing + "\n";
}

}  // namespace rankdiff
