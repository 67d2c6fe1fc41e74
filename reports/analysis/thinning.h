// Bounds the memory of an analysis. Once a build has very many changes, most of those that look alike are
// only counted, in the finding of the first of them.
#pragma once

#include <set>

#include "reports/analysis/grouping.h"

namespace rankdiff {

class Thinning {
 public:
  // The cases that the runs have investigated are always kept.
  Thinning(const std::vector<const Run*>& runs, const ReportContext& context);

  // Whether the change has to be kept. If not, it has been counted. Changes with another `partition` never
  // look alike, and the change's results need last only for the call.
  bool keeps(const Change& change, const std::string& partition);

  // The kept copy of the result that `keeps` was last true for.
  void kept_as(const Result* result);

  // Adds to the finding the cases that were counted for its results.
  void add_counted(Group& group) const;

 private:
  struct Lookalikes {
    std::size_t seen = 0;
    bool is_flaky = false;  // a result may be in a flaky finding and in another
    CaseSize simplest;
    std::vector<std::uint64_t> counted;  // hashes of their ids
  };

  const ReportContext& context_;
  std::set<std::string> investigated_;
  std::size_t changes_ = 0;
  std::map<std::string, Lookalikes> by_look_;
  std::map<const Result*, std::vector<const Lookalikes*>> by_first_;
  const Lookalikes* without_first_ = nullptr;
};

}  // namespace rankdiff
