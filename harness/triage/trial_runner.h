// Runs single cases on one build and backend, at whatever world size each needs.
#pragma once

#include "harness/exec/scheduling/case_runner.h"

namespace rankdiff {

class TrialRunner {
 public:
  // `cell` gives the build and the backend.
  TrialRunner(BuildContext& build, Cell cell, bool expects_hangs)
      : build_(build), cell_(std::move(cell)), expects_hangs_(expects_hangs) {}

  // On live ranks, which is quick. Each case is run once. Where hangs are expected, the wait for one is
  // short.
  const Result& trial(const Case& c);

  void retire_groups() { runners_.clear(); }

  // In a fresh group, after these other cases, with the run's own timeout.
  Result in_new_group(const Case& c, const Strings& earlier = {});

  // On GPUs, only as many ranks as the cell had are known to fit.
  [[nodiscard]] bool fits(const Case& c) const {
    return build_.server.driver().covers(c) && (!cell_.on_gpu() || c.world() <= cell_.world);
  }

 private:
  CaseRunner& runner_for(int world);

  BuildContext& build_;
  Cell cell_;
  bool expects_hangs_;
  std::map<int, CaseRunner> runners_;
  std::map<std::string, Result> trials_;
};

}  // namespace rankdiff
