// Turns dice into a valid call of one line of the table.
#pragma once

#include "cases/suites/operator/call.h"
#include "cases/suites/operator/dice.h"

namespace rankdiff {

// What is settled before a call is drawn.
struct CallFrame {
  const Operator* op = nullptr;
  std::string_view form;
  int world = 2;
  bool has_backward = false;
  bool has_lone_mesh_dim = false;  // a further dimension of one rank, as with dp=1
  std::string_view compile = "none";
};

// The keys of a case, as values. Dimensions of shards count from the front.
struct DrawnCall : CallFrame {
  Shape mesh;
  Shape shape;
  int dim = 0;
  bool keepdim = false;
  bool keywords = false;
  std::vector<std::size_t> choices;
  std::string_view other = "same";
  std::string_view out = "same";
  std::vector<Shape> shapes;           // of the operands
  std::vector<Placements> placements;  // none for one that is no DTensor
  bool is_lined_up = true;             // whether all later operands lie as the first would have them
  std::string_view dtype = "f64";
  std::string_view other_dtype = "f64";
  std::string_view layout = "contiguous";
  bool inference = false;
  bool write = false;
  bool again = false;
  std::string_view incoming = "R";
  std::string_view frozen = "none";
  bool dynamic = false;
  std::string_view changed;  // the key or the option that the first call changes
  std::string before = "none";
  int seed = 0;
};

DrawnCall draw_call(const CallFrame& frame, Dice& dice);
CaseId id_of(const DrawnCall& call);

}  // namespace rankdiff
