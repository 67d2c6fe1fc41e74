// Decides what the ranks' replies to a case amount to.
#pragma once

#include "cases/model/result.h"
#include "harness/protocol/messages.h"

namespace rankdiff {

struct Verdict {
  Result result;              // without its case and cell
  bool spoils_group = false;  // memory was overwritten, or the ranks may be out of step
};

Verdict judge(const Plan& plan, const std::vector<Reply>& replies);

}  // namespace rankdiff
