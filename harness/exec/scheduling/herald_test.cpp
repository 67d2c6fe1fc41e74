#include "harness/exec/scheduling/herald.h"

#include <gtest/gtest.h>

namespace rankdiff {
namespace {

class HeraldTest : public testing::Test {
 protected:
  HeraldTest() {
    for (const char* label : {"old", "new"}) run.cells.push_back({{{.label = label}, "torch", "gloo", 2}});
    run.cells[0].results.put({.case_id = "collective/a=1", .status = Status::pass});
    run.cells[0].results.put({.case_id = "collective/a=2", .status = Status::pass});
    run.cells[0].results.put({.case_id = "collective/a=3", .status = Status::error});
  }

  static Result failure(const char* id) {
    return {.case_id = id, .status = Status::error, .symptom = "boom"};
  }

  rankdiff::Run run;
  std::vector<KnownDefect> defects = {{.id = "waived", .waives = true}};
};

TEST_F(HeraldTest, TellsOfEachSymptomOnce) {
  Herald herald(run, defects);
  EXPECT_EQ(herald.line_for(run.cells[1].cell, failure("collective/a=1")),
            "found a regression, old -> new: collective/a=1: boom");
  EXPECT_EQ(herald.line_for(run.cells[1].cell, failure("collective/a=2")), "");
}

TEST_F(HeraldTest, KeepsQuietAboutWhatIsInheritedUntriedWaivedOrFlaky) {
  Herald herald(run, defects);
  Result waived = failure("collective/a=1");
  waived.known = "waived";
  Result flaky = failure("collective/a=1");
  flaky.flaky = "pass";
  for (const Result& result : {failure("collective/a=3"), failure("collective/a=4"), waived, flaky})
    EXPECT_EQ(herald.line_for(run.cells[1].cell, result), "") << result.case_id;
}

}  // namespace
}  // namespace rankdiff
