#include "harness/triage/trial_runner.h"

#include "cases/suites/catalog.h"

namespace rankdiff {

const Result& TrialRunner::trial(const Case& c) {
  const double seconds = std::min(build_.timeout, expects_hangs_ ? 2.0 : 10.0);
  auto found = trials_.find(c.id());
  if (found == trials_.end())
    found = trials_.emplace(c.id(), runner_for(c.world()).run_once(c, seconds)).first;
  return found->second;
}

Result TrialRunner::in_new_group(const Case& c, const Strings& earlier) {
  CaseRunner& runner = runner_for(c.world());
  runner.retire_group();
  for (const std::string& id : earlier) runner.run_once(parse_case(id), build_.timeout);
  Result result = runner.run_once(c, build_.timeout);
  if (!earlier.empty()) runner.retire_group();
  return result;
}

CaseRunner& TrialRunner::runner_for(int world) {
  if (cell_.on_gpu() && !runners_.contains(world)) runners_.clear();  // groups never share a GPU
  Cell cell = cell_;
  cell.world = world;
  return runners_.try_emplace(world, build_, cell).first->second;
}

}  // namespace rankdiff
