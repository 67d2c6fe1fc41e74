// The seam between the harness and a framework. A driver has a program for each suite, which calls the
// framework as a user would. A program never sees an expectation; only a stand-alone script holds any.
#pragma once

#include <algorithm>
#include <map>
#include <string>

#include "cases/core/suite.h"
#include "cases/generate/selection.h"
#include "cases/model/cell.h"
#include "cases/model/error.h"
#include "cases/model/result.h"
#include "matrix/config/config.h"

namespace rankdiff {

// The text of each file, by its path.
using Files = std::map<std::string, std::string>;

// What the ranks are sent for one case.
struct Program {
  std::string module;            // in Python, the one that runs it
  std::string setup;             // cases with the same text share a mesh or a group
  Strings rank_lines;            // if not empty, what each rank runs before the body
  std::string body;              // the steps for a rank in C++, and the case as JSON for one in Python
  int first_rank = 0;            // the ranks before it only take part in the set-up
  std::string missing;           // set if the framework has never had the call
  bool leaves_messages = false;  // if it does not pass, a send may still be waiting for the next case
  bool may_corrupt = false;      // even if it passes, the ranks' memory may be damaged
  std::string function = "run";  // of the module; "twin" runs on the first rank alone
};

// What a driver may know of a plan.
struct Call {
  const Case& c;
  const Conventions& conventions;
  const Argument::Table& arguments;
};

struct ScriptRequest {
  Case c;
  Plan plan;
  Conventions conventions;
  std::string title;
  Strings preloads;
  double timeout = 0;
  std::optional<Result> failure;  // if set, the script checks only what it takes to show this
  bool only_the_call = false;     // without inputs, checks and launcher

  // Whether a missing name or an allowed refusal counts as the defect.
  [[nodiscard]] bool must_answer() const { return failure && failure->status == Status::unsupported; }
  [[nodiscard]] bool needs(const Check& check) const;
  // The script's exit code if the call raises.
  [[nodiscard]] int code_if_it_raises() const {
    return !plan.must_refuse.empty() ? 0 : plan.allowed_refusals.empty() || must_answer() ? 1 : 2;
  }
  [[nodiscard]] int seconds() const { return std::max(static_cast<int>(timeout), 30); }
};

struct Script {
  std::string text;
  std::string problem;  // why there is none
};

// What a driver is started on.
struct Launch {
  std::string location;  // an interpreter or a library
  UserCode code;
  fs::path folder;  // empty, and the driver's own for as long as it runs
  Variables env;    // for its process, and so for the ranks
};

// The build keeps the driver from starting, and that is a finding.
struct StartFault : RunError {
  StartFault(Build seen, Fault found)
      : RunError(found.title + ": " + found.symptom), build(std::move(seen)), fault(std::move(found)) {}
  Build build;
  Fault fault;
};

struct Driver : Coverage {
  Api api;
  Strings backends;  // the first runs unless others are named
  // Returns the command of its fork server. Throws RunError, with a one-line cause.
  Strings (*prepare)(const Launch&);
  Program (*program)(const Call&);
  std::string (*dtype_name)(DType);
  std::string (*shell_script)(const ScriptRequest&, const Program&);  // for a driver in C++
  std::string package;                  // what a requirement calls the builds, if they come as packages
  Files (*files)() = nullptr;           // for a driver in Python
  Files (*defect_scripts)() = nullptr;  // ID.py for each of its known defects, on its first backend

  [[nodiscard]] bool has_python() const { return files != nullptr; }
  [[nodiscard]] std::string script_suffix() const { return has_python() ? ".py" : ".sh"; }
  [[nodiscard]] Conventions conventions(const std::string& backend) const { return {backend, api}; }
};

// Throws UsageError.
const Driver& driver_named(const std::string& name);

// Those that the config names, or else the one that suits the build.
std::vector<const Driver*> drivers_for(const Config& config, const BuildSource& source);
// All that `drivers_for` may give, before any build is installed. Throws UsageError if the config asks one of
// them for what it cannot do.
std::vector<Coverage> possible_drivers(const Config& config);

// What the ranks of a driver in C++ do, as text.
std::string steps_of(const Program& program);

// One for each request. `python` is any interpreter of version 3.9 or later; only a driver in Python needs
// it.
std::vector<Script> scripts_for(const Driver& driver, const std::vector<ScriptRequest>& requests,
                                const std::string& python = "python3");

// Throws RunError if there is none.
std::string script_for(const Driver& driver, const ScriptRequest& request);

}  // namespace rankdiff
