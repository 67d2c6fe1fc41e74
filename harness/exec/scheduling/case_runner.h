// Runs the cases of one cell, one after another, forking a new group whenever the last is no longer fit.
#pragma once

#include "harness/exec/ranks/rank_group.h"
#include "harness/exec/scheduling/build_context.h"

namespace rankdiff {

// Everything here throws RunError if no group can be had, and Interrupted.
class CaseRunner {
 public:
  // Is shown what the ranks answer to each attempt.
  using Listener = std::function<void(const Plan&, const std::vector<Reply>&)>;

  CaseRunner(BuildContext& build, Cell cell, Listener listener = {})
      : build_(build), cell_(std::move(cell)), listener_(std::move(listener)) {}

  // A crash, a timeout or a new kind of failure is tried again on new ranks.
  Result run(const Case& c);

  // Carries out the steps of the case's plan, in whatever group is there.
  Result run_once(const Case& c, double timeout) { return carry_out(c, plan_of(c), timeout); }

  // The next case gets a fresh group.
  void retire_group() { group_.reset(); }

 private:
  // What the build before this one left for the next step.
  struct Handover {
    std::string folder;
    std::string note;
    std::optional<Result> instead_of_pass;  // set if it left nothing, so that a pass would prove nothing
  };

  [[nodiscard]] Plan plan_of(const Case& c) const;
  [[nodiscard]] IsSporadic sporadic_test() const;
  Result run_until_settled(const Case& c);
  Result carry_out(const Case& c, Plan plan, double timeout);
  // What the twin returned, or else how it failed.
  std::variant<Reply, Result> run_twin(const Case& c, const Plan& plan, double timeout);
  std::vector<Reply> exchange(const Case& c, const Program& program, const Plan& plan, double timeout,
                              const std::string& shared_folder);
  Handover hand_over(const Case& c, const Plan& plan);
  Result run_on_earlier_build(const Case& c, const Plan& plan, const std::string& folder);
  Result run_on_ranks(const Case& c, const Plan& plan, double timeout, const std::string& folder);
  Result run_beside_whole_model(const Case& c, const Plan& plan, double timeout);
  // With the case, the cell and any known defect behind it.
  [[nodiscard]] Result completed(Result result, const Case& c, const Plan& plan) const;
  [[nodiscard]] fs::path logs_of(const Case& c) const;
  void keep_logs(const Case& c, const Strings& outputs, const std::string& heading) const;
  [[nodiscard]] bool is_known_to_hang(const Case& c) const;
  RankGroup& start_group();

  BuildContext& build_;
  Cell cell_;
  Listener listener_;
  std::set<std::string> entered_;  // the functions that the ranks have named since the last result
  std::optional<RankGroup> group_;
  std::set<std::string> setups_;
  int cases_on_group_ = 0;
  bool takes_only_twins_ = false;  // the group was one case's own, and so saves the next twin a new one
  std::shared_ptr<GroupHistory> history_ = std::make_shared<GroupHistory>();  // kept by `run`
};

}  // namespace rankdiff
