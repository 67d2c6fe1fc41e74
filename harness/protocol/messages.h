// What the harness and a driver say to each other.
#pragma once

#include <map>
#include <optional>

#include "harness/drivers/driver.h"
#include "harness/protocol/frame.h"
#include "matrix/cells.h"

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

// The fork server's side. Decoding throws RunError if a frame is not what it should be.
Probe decode_hello(const Frame& frame);
Frame encode_fork(int rank, int gpu, const Cell& cell, const std::string& store);
int decode_forked(const Frame& frame);
Frame encode_reap(const std::vector<int>& pids);
std::vector<int> decode_reaped(const Frame& frame);

// A rank's side. The request names what to report, but never what is expected.
Frame encode_request(const Driver& driver, const Program& program, const Plan& plan, int rank);
Reply decode_reply(const Driver& driver, const Frame& frame);

}  // namespace rankdiff
