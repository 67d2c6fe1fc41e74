// The seam between the harness and a framework. A driver writes each case as the few lines that a user would
// write, and ships the program that runs such lines on a rank. What it runs never sees an expectation; only
// its stand-alone scripts hold any.
#pragma once

#include <map>
#include <string>

#include "cases/suite.h"

namespace rankdiff {

struct Program {
  std::string setup;  // run once a group by every rank: it makes the mesh or the process group
  std::string imports;
  Strings needs;  // names, each perhaps with a keyword, without which the case is unsupported
  std::string body;
  int first_rank = 0;            // the ranks before it only take part in the set-up
  std::string missing;           // set if the framework has never had the call
  bool leaves_messages = false;  // if it does not pass, a send may still be waiting for the next case
  std::string package;           // what it needs beside the framework
  int slowness = 1;              // how many timeouts it may take
};

// What a driver may know of a plan.
struct Call {
  const Case& c;
  const Conventions& conventions;
  const std::map<std::string, Argument>& arguments;
  const std::vector<Buffer>& buffers;  // of rank 0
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
};

struct Driver {
  std::string name;
  std::map<std::string, std::string> files;
  std::string entry_file;
  Program (*program)(const Call&);
  std::string (*dtype_name)(DType);
  std::string (*script)(const ScriptRequest&, const Program&);
};

// Throws UsageError.
const Driver& driver_named(const std::string& name);

inline Program program_for(const Driver& driver, const Case& c, const Plan& plan,
                           const Conventions& conventions) {
  return driver.program({c, conventions, plan.arguments, plan.buffers.at(0)});
}

inline std::string script_for(const Driver& driver, const ScriptRequest& request) {
  return driver.script(request, program_for(driver, request.c, request.plan, request.conventions));
}

}  // namespace rankdiff
