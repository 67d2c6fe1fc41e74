// Runs the cases of one cell, one after another, forking a new group whenever the last is no longer fit.
#pragma once

#include <set>

#include "cases/known/defects.h"
#include "cases/model/picture.h"
#include "harness/exec/ranks/rank_group.h"

namespace rankdiff {

// What all the runners of one build share.
class BuildContext {
 public:
  BuildContext(ForkServer& fork_server, double case_timeout, const std::vector<KnownDefect>& known_defects)
      : server(fork_server), timeout(case_timeout), defects(known_defects) {}

  ForkServer& server;
  const double timeout;
  const std::vector<KnownDefect>& defects;
  // The same build once more, to repeat the user's own cases on. A fork would share its hash seed and
  // whatever was drawn on import.
  ForkServer* second_server = nullptr;
  // The build before it in the run, which saves the checkpoints that this one must load (T4).
  BuildContext* earlier = nullptr;

  // Whether the known defect behind the result shows in some runs only.
  [[nodiscard]] bool is_sporadic(const Result& result) const;

  // The kinds of failure that have been seen in a fresh group.
  [[nodiscard]] bool is_confirmed(const std::string& kind) const;
  void confirm(const std::string& kind);

  // The cases that the group had run before an unknown failure, oldest first.
  void remember(const Result& result, const std::shared_ptr<Strings>& history);
  [[nodiscard]] Strings history_of(const Result& result) const;

  // The values of the mismatches that were the first case of a group, as every finding's smallest one is.
  void keep_picture(const std::string& backend, const std::string& case_id, Picture picture);
  [[nodiscard]] Picture picture_of(const std::string& backend, const std::string& case_id) const;

 private:
  mutable std::mutex mutex_;
  std::map<std::string, std::pair<std::shared_ptr<Strings>, std::ptrdiff_t>> histories_;
  std::set<std::string> confirmed_;
  std::map<std::string, Picture> pictures_;
};

using Contexts = std::map<std::string, std::unique_ptr<BuildContext>>;  // by `Cell::server`

class CaseRunner {
 public:
  CaseRunner(BuildContext& build, Cell cell) : build_(build), cell_(std::move(cell)) {}

  // A crash, a timeout or a new kind of failure is tried again alone in a fresh group, and that result
  // stands. Throws RunError if no group can be had, and Interrupted.
  Result run(const Case& c);

  // One attempt, in whatever group is there.
  Result run_once(const Case& c, double timeout) { return attempt(c, timeout, ""); }

  // The next case gets a fresh group.
  void retire_group() { group_.reset(); }

 private:
  Result run_user_case(const Case& c);
  Result run_after_earlier_build(const Case& c, double timeout);
  Result run_on_earlier_build(const Case& c, const std::string& handover);
  Result attempt(const Case& c, double timeout, const std::string& handover);
  [[nodiscard]] bool is_known_to_hang(const Case& c) const;
  RankGroup& start_group();

  BuildContext& build_;
  Cell cell_;
  std::optional<RankGroup> group_;
  std::set<std::string> setups_;
  std::shared_ptr<Strings> history_ = std::make_shared<Strings>();  // of the group, in `run`
};

}  // namespace rankdiff
