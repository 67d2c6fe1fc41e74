// Decides what the ranks' replies to a case amount to.
#pragma once

#include "cases/model/result.h"
#include "harness/judge/reply.h"

namespace rankdiff {

struct Verdict {
  Result result;              // without its case and cell
  bool spoils_group = false;  // memory was overwritten, or the ranks may be out of step
};

using SignTest = std::function<bool(const std::string& sign)>;

// A mismatch leads with its first sign that `is_known` does not accept.
Verdict judge(const Plan& plan, const std::vector<Reply>& replies, const SignTest& is_known = {});

}  // namespace rankdiff
