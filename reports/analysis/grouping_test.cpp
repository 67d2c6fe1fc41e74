#include <gmock/gmock.h>

#include "cases/model/case_id.h"
#include "reports/analysis/analysis.h"
#include "reports/writers/bug_report.h"

namespace rankdiff {
namespace {

using GroupedRuns = rankdiff::Run;
using testing::HasSubstr;
using testing::UnorderedElementsAre;

constexpr const char* kCell = "a/torch/gloo/w2";

// Every combination of a few keys in two suites. Those that meet one of the conditions give wrong values.
GroupedRuns run_with_faults(const Strings& conditions) {
  GroupedRuns run{.complete = true, .cells = {{{{"a", "1.0"}, "torch", "gloo", 2}}}};
  for (const char* subject : {"c/op=p", "c/op=q", "c/op=r", "c/op=s", "c/op=t", "d/mesh=2"}) {
    for (const char* dtype : {"/dtype=f32", "/dtype=bf16", "/dtype=i8"}) {
      for (const char* rest :
           {"/group=a/elements=1", "/group=a/elements=9", "/group=b/elements=1", "/group=b/elements=9"}) {
        const CaseId id = parse_case_id(std::string(subject) + dtype + rest);
        Traits traits(id.settings.begin(), id.settings.end());
        traits["suite"] = id.suite;
        const bool fails = std::ranges::any_of(
            conditions, [&](const std::string& text) { return holds(parse_condition(text), traits); });
        run.cells[0].results.put({to_string(id), kCell, fails ? Status::mismatch : Status::pass, "",
                                  fails ? "wrong values in output" : ""});
      }
    }
  }
  return run;
}

// Investigates each representative as a shrinker would that always ends in the case that `minimal` gives.
Strings titles(
    GroupedRuns run, const std::function<std::string(const std::string&)>& minimal =
                         [](const std::string& id) { return id; }) {
  const ReportContext context{.phrases = {{"elements>=9", "the tensor is large"}},
                              .roles = {{"c", {{{"op", Role::subject}, {"elements", Role::size}}}},
                                        {"d", {{{"mesh", Role::ranks}, {"elements", Role::size}}}}}};
  for (const Representative& representative : analyse(run, {}, context)) {
    run.investigations.push_back({kCell, representative.result->case_id, *representative.result, kAlways});
    Investigation& made = run.investigations.back();
    made.minimal.case_id = minimal(representative.result->case_id);
    for (const auto& [key, plainest] : {std::pair{"dtype", "f32"}, {"group", "a"}}) {
      const std::string neighbour = to_string(parse_case_id(made.minimal.case_id).with(key, plainest));
      if (run.cells[0].results.keep(neighbour).status == Status::pass) made.passing.push_back(neighbour);
    }
  }
  EXPECT_TRUE(analyse(run, {}, context).empty());
  Strings found;
  for (const Finding& finding : run.findings) found.push_back(finding.title);
  return found;
}

TEST(Grouping, OneCauseAcrossOperationsIsOneFinding) {
  EXPECT_THAT(titles(run_with_faults({"suite=c group=b elements>=9"})),
              UnorderedElementsAre("c gives a wrong result whenever group=b and the tensor is large"));
}

TEST(Grouping, TwoCausesWithOneSymptomAreTwoFindings) {
  EXPECT_THAT(titles(run_with_faults({"op=p dtype=bf16", "op=p dtype=i8 group=b"})),
              UnorderedElementsAre("p gives a wrong result whenever dtype=bf16",
                                   "p gives a wrong result whenever dtype=i8 and group=b"));
  EXPECT_THAT(titles(run_with_faults({"op=p dtype=bf16", "op=q dtype=bf16"})),
              UnorderedElementsAre("p gives a wrong result whenever dtype=bf16",
                                   "q gives a wrong result whenever dtype=bf16"));
}

TEST(Grouping, FailuresThatShrinkIntoAnotherSuiteJoinItsFinding) {
  const GroupedRuns run = run_with_faults({"op=p dtype=i8", "suite=d dtype=i8"});
  EXPECT_EQ(titles(run).size(), 2U);
  EXPECT_THAT(titles(run, [](const std::string&) { return "c/op=p/dtype=i8/group=a/elements=1"; }),
              UnorderedElementsAre("p gives a wrong result whenever dtype=i8 (seen through d)"));
}

TEST(Grouping, AConditionThatAlsoCoversPassesSaysSo) {
  const auto one = [](const std::string&) { return "c/op=p/dtype=i8/group=a/elements=1"; };
  EXPECT_THAT(
      titles(run_with_faults({"op=p dtype=i8 group=a elements=1", "op=p dtype=i8 group=b elements=9"}), one),
      UnorderedElementsAre("p gives a wrong result in some cases where dtype=i8"));
}

TEST(Grouping, OneExceptionFromOneLineIsOneCause) {
  GroupedRuns run = run_with_faults({"op=p dtype=i8", "suite=d group=b"});
  const Results before = run.cells[0].results;
  for (const auto& [id, result] : before) {
    if (result.status == Status::mismatch)
      run.cells[0].results.put({id, kCell, Status::error, "", "KeyError: a", "", "", "", "f (a.py:1)"});
  }
  EXPECT_EQ(titles(run).size(), 1U);
}

TEST(Grouping, AChangedOrderOfReductionIsNamed) {
  GroupedRuns before = run_with_faults({});
  GroupedRuns after = before;
  const std::string id = "c/op=p/dtype=bf16/group=a/elements=9";
  before.cells[0].results.put(
      {.case_id = id, .cell = kCell, .status = Status::pass, .digest = "v1:1", .order = "(0+1)+2"});
  after.cells[0].results.put(
      {.case_id = id, .cell = kCell, .status = Status::pass, .digest = "v1:2", .order = "(2+1)+0"});
  analyse(after, {&before}, {});
  EXPECT_EQ(after.findings.at(0).kind, FindingKind::drift);
  EXPECT_EQ(after.findings.at(0).diagnosis, "the order was (0+1)+2 and is now (2+1)+0");
}

TEST(BugReport, HasTorchsHeadingsTheVersionsAndOnlyPublicText) {
  GroupedRuns before = run_with_faults({});
  before.cells[0].cell.build.version = "0.9";
  GroupedRuns run = run_with_faults({"op=p"});
  analyse(run, {&before}, {});
  run.findings.at(0).detail = "private\n```";
  const auto made_public = [](const std::string& text) {
    return text.starts_with("private") ? "public" + text.substr(7) : text;
  };
  const std::string text =
      bug_report(run, run.findings[0], {"print(1)\n", true, {{"A rule.", "docs"}}, made_public}, {});
  EXPECT_THAT(text,
              testing::ContainsRegex("### 🐛 Describe the bug.*> A rule[.].*source: docs.*### Versions"));
  EXPECT_THAT(text, HasSubstr("- Affected: 1.0\n- Not affected: 0.9\n"));
  EXPECT_THAT(text, HasSubstr("````text\npublic\n```\n````\n"));
  EXPECT_THAT(text, HasSubstr("```python\nprint(1)\n```"));
}

}  // namespace
}  // namespace rankdiff
