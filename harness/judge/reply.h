// What one rank answered to a case.
#pragma once

#include <functional>
#include <map>
#include <optional>

#include "cases/core/plan.h"
#include "cases/model/text.h"

namespace rankdiff {

// What a distributed tensor says of itself.
struct GlobalLayout {
  std::optional<DType> dtype;
  Shape shape;
  Shape strides;
  std::string placements;
};

// What a name held on one rank after the call.
struct Value {
  std::optional<View> view;  // for a tensor of a type that rankdiff knows
  std::optional<GlobalLayout> global;
  std::string text;  // for anything else; empty for a result that was still on its way
};

enum class Outcome {
  idle,      // the rank had no part in the case
  returned,  // with values
  raised,
  missing,  // the build lacks a name
  lacking,  // the environment lacks a package
  crashed,
  silent,  // it had not answered when its time ran out
};

struct Reply {
  Outcome outcome = Outcome::silent;
  std::map<std::string, Value> values;
  std::string cause;      // the first exception, the missing name or the way the process ended
  std::string text;       // the exception chain, or the rank's last output and stack
  bool accident = false;  // the exception is a slip, such as a missing attribute, and so no refusal
  std::string origin;     // the innermost frame of the exception or the stack: "all_reduce (c10d.py:12)"
  std::string place;      // the same of the user's own code: "FILE:LINE"
};

}  // namespace rankdiff
