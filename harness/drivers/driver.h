// The seam between the harness and a framework. A driver writes each case as the few lines that a user would
// write, and ships the program that runs such lines on a rank. What it runs never sees an expectation; only
// its stand-alone scripts hold any.
#pragma once

#include <algorithm>
#include <map>
#include <string>

#include "cases/core/suite.h"
#include "cases/generate/selection.h"
#include "cases/model/cell.h"
#include "cases/model/error.h"
#include "matrix/config/config.h"

namespace rankdiff {

struct Program {
  std::string setup;  // run once a group by every rank: it makes the mesh or the process group
  std::string imports;
  Strings needs;       // names, each perhaps with a keyword, without which the case is unsupported
  Strings rank_lines;  // if not empty, what each rank runs before the body
  std::string body;
  int first_rank = 0;            // the ranks before it only take part in the set-up
  std::string missing;           // set if the framework has never had the call
  bool leaves_messages = false;  // if it does not pass, a send may still be waiting for the next case
  std::string package;           // what it needs beside the framework
  int slowness = 1;              // how many timeouts it may take
  bool hands_over = false;       // it saves into `Call::handover` if nothing is there, and then loads from it
  bool may_corrupt = false;      // even if it passes, the ranks' memory may be damaged
};

// What a driver may know of a plan.
struct Call {
  const Case& c;
  const Conventions& conventions;
  const std::map<std::string, Argument>& arguments;
  const std::vector<Buffer>& buffers;  // of rank 0
  std::string handover;                // a path that two builds share; empty in a stand-alone script
};

struct ScriptRequest {
  const Case& c;
  Plan plan;
  Conventions conventions;
  std::string title;
  Strings preloads;
  double timeout = 0;
  bool watches_memory = true;  // whether it checks guards and inputs (M1), which takes some more lines
  bool must_answer = false;    // whether a missing name or an allowed refusal counts as the defect

  // The script's exit code if the call raises.
  [[nodiscard]] int code_if_it_raises() const {
    return !plan.must_refuse.empty() ? 0 : plan.allowed_refusals.empty() || must_answer ? 1 : 2;
  }
  [[nodiscard]] int seconds() const { return std::max(static_cast<int>(timeout), 30); }
};

// What a driver is started on.
struct Launch {
  std::string location;  // an interpreter or a library
  UserCode code;
  fs::path folder;  // empty, and the driver's own for as long as it runs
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
  std::string (*script)(const ScriptRequest&, const Program&);
  std::string script_suffix;
  std::string package;  // what a requirement calls the builds, if they come as packages

  [[nodiscard]] bool has_python() const { return script_suffix == ".py"; }
  [[nodiscard]] Conventions conventions(const std::string& backend) const { return {backend, api}; }
};

// Throws UsageError.
const Driver& driver_named(const std::string& name);

// Those that the config names, or else the one that suits the build.
std::vector<const Driver*> drivers_for(const Config& config, const BuildSource& source);
// All that `drivers_for` may give, before any build is installed. Throws UsageError if the config asks one of
// them for what it cannot do.
std::vector<Coverage> possible_drivers(const Config& config);

inline Program program_for(const Driver& driver, const Case& c, const Plan& plan,
                           const Conventions& conventions, const std::string& handover = "") {
  return driver.program({c, conventions, plan.arguments, plan.buffers.at(0), handover});
}

inline std::string script_for(const Driver& driver, const ScriptRequest& request) {
  return driver.script(request, program_for(driver, request.c, request.plan, request.conventions));
}

}  // namespace rankdiff
