// What one rank answered to a case.
#pragma once

#include <functional>
#include <map>
#include <optional>

#include "cases/core/plan.h"
#include "cases/model/text.h"
#include "harness/judge/parity/account.h"

namespace rankdiff {

// What a distributed tensor says of itself.
struct GlobalLayout {
  std::optional<DType> dtype;
  Shape shape;
  Shape strides;
  std::string placements;
  Shape mesh;
  std::vector<int> mesh_ranks;  // in row-major order
};

// What a name held on one rank after the call.
struct Value {
  std::optional<View> view;  // for a tensor of a type that rankdiff knows
  std::optional<GlobalLayout> global;
  std::string text;          // for anything else; empty for a result that was still on its way
  std::size_t position = 0;  // in the reply
};

enum class Outcome {
  idle,         // the rank had no part in the case
  returned,     // with values
  refused,      // with an exception that the framework means to raise
  raised,       // any other exception
  absent,       // the build lacks a name
  unavailable,  // the machine lacks a package or hardware
  crashed,
  silent,  // it had not answered when its time ran out
};

struct Reply {
  Outcome outcome = Outcome::silent;
  std::map<std::string, Value> values;
  std::string cause;    // the first exception, the missing name or the way the process ended
  std::string text;     // the exception chain, or the rank's last output and stack
  std::string origin;   // the innermost frame of the exception or the stack: "all_reduce (c10d.py:12)"
  std::string place;    // the same of the user's own code: "FILE:LINE"
  std::string package;  // what the exception came from or could not find, if that is not the framework
  bool missing_attribute = false;  // the call raised an AttributeError
  bool bad_index = false;     // it raised an IndexError, which refuses a bad dimension or root in any words
  bool spoils_group = false;  // the ranks must not take another case
  bool leaves_messages = false;   // the same, unless the case passes
  bool declared_refusal = false;  // the program itself has called the exception a refusal
  Strings dispatched;  // the operator overloads that a twin's call came down to: "aten.topk.default"
  Strings entered;     // under `Tracing::functions`, each as "FILE:LINE"
  ParityAccount account;
};

}  // namespace rankdiff
