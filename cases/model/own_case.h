// The user's own cases: what a build says of each, and what their results hold beside a status.
#pragma once

#include <map>
#include <string>
#include <vector>

namespace rankdiff {

struct OwnCase {
  enum class Kind { function, parity, command };

  Kind kind = Kind::function;
  double timeout = 0;         // in seconds; 0 if the case names none
  bool allows_noise = false;  // whether values may move between builds as far as rounding would move them
  std::string source;         // a fingerprint of its code
};

using OwnCases = std::map<std::string, OwnCase>;  // by id

// Enough of one returned value to tell later how far it has moved.
struct Sketch {
  std::string form;        // its type and shape
  std::string not_finite;  // how many NaNs and infinities it has and where, if it has any
  double noise = 0;        // the largest relative move that counts as noise; 0 if it is no floating value
  // Its largest magnitude, and then its elements. Many are added up, with fixed random signs, into few.
  std::vector<double> numbers;

  bool operator==(const Sketch&) const = default;
};

// One tensor of a parity case. The error and the floor are relative to the size of the whole model's tensor.
struct LayerError {
  std::string name;
  std::string kind;  // "initial", "output", "loss", "output gradient", "gradient" or "parameter"
  // "agrees", "first" (to diverge), "diverges", "unmatched", or "differs" where nothing that follows does.
  std::string state;
  double error = 0;
  double floor = 0;

  bool operator==(const LayerError&) const = default;
};

}  // namespace rankdiff
