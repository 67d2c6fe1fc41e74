#pragma once

#include <set>

#include "cases/known/defects.h"
#include "cases/model/picture.h"
#include "harness/exec/ranks/fork_server.h"
#include "harness/exec/scheduling/attempts.h"
#include "reports/store/results.h"

namespace rankdiff {

// What all the runners of one build share.
class BuildContext {
 public:
  BuildContext(ForkServer& fork_server, double case_timeout, const std::vector<KnownDefect>& known_defects)
      : server(fork_server), timeout(case_timeout), defects(known_defects) {}

  ForkServer& server;
  const double timeout;
  const std::vector<KnownDefect>& defects;
  // The same build once more, for `Step::in_new_interpreter`. A fork would share its hash seed and
  // whatever was drawn on import.
  ForkServer* second_server = nullptr;
  // The build before it in the run, for `Step::on_earlier_build`.
  BuildContext* earlier = nullptr;
  // Where the logs of the user's own cases go. If it is empty, none are kept.
  fs::path run_folder;

  // Whether the known defect behind the result shows in some runs only.
  [[nodiscard]] bool is_sporadic(const Result& result) const;

  // The kinds of failure that have been seen in a fresh group.
  [[nodiscard]] bool is_confirmed(const std::string& kind) const;
  void confirm(const std::string& kind);

  // The cases that the group had run before an unknown failure, oldest first.
  void remember(const Result& result, const std::shared_ptr<GroupHistory>& history);
  [[nodiscard]] Strings history_of(const Result& result) const;

  // The values of the mismatches that were the first case of a group, as every finding's smallest one is.
  void keep_picture(const std::string& backend, const std::string& case_id, Picture picture);
  [[nodiscard]] Picture picture_of(const std::string& backend, const std::string& case_id) const;

  // Those of the functions that it has not been given before. The user's own cases are counted apart.
  Strings first_entered(const std::set<std::string>& functions, bool by_user_case);
  // For a run that resumes.
  void recall_entered(const Results& results);

 private:
  mutable std::mutex mutex_;
  std::map<std::string, std::pair<std::shared_ptr<GroupHistory>, std::ptrdiff_t>> histories_;
  std::set<std::string> confirmed_;
  std::map<std::string, Picture> pictures_;
  std::set<std::pair<bool, std::string>> entered_;
};

using Contexts = std::map<std::string, std::unique_ptr<BuildContext>>;  // by `Cell::server`

}  // namespace rankdiff
