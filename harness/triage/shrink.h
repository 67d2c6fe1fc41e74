// Walks from a failing case to the simplest one that fails in the same way.
#pragma once

#include "cases/core/suite.h"
#include "cases/model/result.h"

namespace rankdiff {

struct Trials {
  std::function<Result(const Case&)> run;
  std::function<bool(const Case&)> is_eligible;  // asked only of a case that fails alike
  std::function<bool()> out_of_time;
};

struct Shrunk {
  Result result;
  Strings passing;  // its simpler neighbours that pass
};

// `failure` is the result of `c`.
Shrunk shrink(const Case& c, const Result& failure, const Trials& trials);

// Whether two results are the same known defect, or are both unknown and of one family.
bool fail_alike(const Result& a, const Result& b);

}  // namespace rankdiff
