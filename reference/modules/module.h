// Module trees, their wrappers, and the names under which they list their tensors (rules W1 to W7).
#pragma once

#include <string>
#include <vector>

#include "reference/numbers/tensor.h"

namespace rankdiff {

enum class Wrapper { none, fsdp1, fully_shard, ddp, checkpoint, compile };

// How the ranks hold a tensor (W6).
enum class Holding {
  whole,   // each has all of it
  rows,    // a distributed tensor, sharded along dimension 0
  flat,    // each has its `flat_shard`
  pieces,  // each has a run of its elements, perhaps none, in the order of the ranks
};

// A parameter or a buffer.
struct Member {
  std::string name;
  Tensor value;
  int identity = 0;  // members with the same number are one shared tensor
  bool persistent = true;
  Holding holding = Holding::whole;
};

struct Module {
  std::string name;  // in its parent
  std::vector<Member> parameters;
  std::vector<Member> buffers;
  std::vector<Module> children;
  Wrapper wrapper = Wrapper::none;  // if set, this is a wrapper round its only child
};

// W2.
Module wrap(Module module, Wrapper wrapper);

// What FSDP1 does with its parameters at the moment.
enum class Fsdp1State { flattened, original_parameters, summoned };

// These give each member under its dotted name.
std::vector<Member> named_parameters(const Module& root, Fsdp1State state);
std::vector<Member> named_buffers(const Module& root, Fsdp1State state);
std::vector<Member> state_dict(const Module& root);
std::vector<Member> model_state_dict(const Module& root);

// W7: one of `count` equal runs of a vector that is padded with zeros.
Tensor flat_shard(const Tensor& flat, int count, int index);

}  // namespace rankdiff
