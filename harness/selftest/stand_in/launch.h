// What the calls of one group do once the stream reaches them.
#pragma once

#include <atomic>
#include <map>
#include <optional>
#include <set>

#include "harness/selftest/stand_in/arithmetic.h"
#include "harness/selftest/stand_in/device.h"
#include "harness/selftest/stand_in/links.h"

namespace stand_in {

// What a rank multiplies its input by, before a sum.
struct Factor {
  Type type;
  std::uint64_t bits = 0;
  const void* on_device = nullptr;  // if set, it is read there when the call runs
};

struct Communicator {
  Communicator(const std::string& id, int own, int count) : rank(own), size(count), links(id, own, count) {}

  const int rank;
  const int size;
  Links links;
  std::string algorithm;          // NCCL_ALGO, as it was when the communicator was made
  std::map<int, Factor> factors;  // by the number of the operation
  std::set<void*> registered;
  bool must_be_aborted = false;
  std::atomic<bool> is_aborted = false;
  Failure asynchronous{Result::success};
};

enum class Function {
  all_reduce,
  reduce_scatter,
  reduce,
  broadcast,
  all_gather,
  gather,
  scatter,
  all_to_all,
  send,
  recv
};

inline bool reduces(Function function) { return function <= Function::reduce; }
inline bool is_point_to_point(Function function) { return function >= Function::send; }

struct Call {
  Function function;
  Communicator* communicator;
  Stream* stream;
  char* from;
  char* into;
  std::size_t count;
  Type type;
  int root = 0;  // or the peer
  Op op = Op::sum;
  std::optional<Factor> factor;
};

// The calls share a communicator, and run side by side. Throws Failure if they cannot be launched together.
Work launch(const std::vector<Call>& calls);

}  // namespace stand_in
