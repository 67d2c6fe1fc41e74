// What a run says to someone who must decide: the order of its findings, its coverage, and its defects by
// release.
#include <gmock/gmock.h>

#include "reports/analysis/analysis.h"
#include "reports/store/merge.h"
#include "reports/store/stored_json.h"
#include "reports/writers/bug_report.h"
#include "reports/writers/junit.h"
#include "reports/writers/summary.h"
#include "reports/writers/terminal.h"
#include "reports/writers/torch_words.h"

namespace rankdiff {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using ResultsById = std::map<std::string, Result>;

const Result kPasses{.status = Status::pass, .digest = "v1:0"};

Result ending_in(Status status, const char* known = "") {
  return {.status = status, .symptom = std::string(name_of(status)), .known = known};
}

// The builds are b0, b1 and so on, and the last gates.
rankdiff::Run row_of_builds(const std::vector<ResultsById>& builds, const char* evidence = "gpus") {
  rankdiff::Run run{.complete = true};
  for (const ResultsById& results : builds) {
    const std::string label = "b" + std::to_string(run.cells.size());
    CellResults& entry =
        run.cells.emplace_back(CellResults{{{label, label}, "torch", "nccl", 2, true, "", {evidence}}});
    for (auto [id, result] : results) {
      std::tie(result.case_id, result.cell) = std::pair(id, entry.cell.id());
      entry.results.put(result);
    }
  }
  run.cells.back().cell.build.gates = true;
  return run;
}

TEST(Harm, NewComesBeforeKnownThenTheUsersCodeThenSeverity) {
  rankdiff::Run run = row_of_builds({{{"a/x=1", ending_in(Status::error)},
                                      {"b/x=1", ending_in(Status::crash)},
                                      {"c/x=1", ending_in(Status::mismatch, "old")},
                                      {"d/x=1", ending_in(Status::timeout)},
                                      {"e/x=1", ending_in(Status::mismatch)},
                                      {"mine/x=1", ending_in(Status::error)}}});
  run.scan = Scan{.calls = {"mine"}};
  analyse(run, {}, {.calls_behind = [](const CaseId& id) { return Strings{id.suite}; }});
  Strings order;
  for (const Finding& finding : run.findings)
    order.push_back(suite_of(finding.minimal) + " " + std::string(name_of(finding.severity)));
  EXPECT_THAT(order,
              ElementsAre("mine exception", "e silent", "d hang", "b crash", "a exception", "c silent"));
}

TEST(Harm, ADefectIsAsSevereAsItsWorstCase) {
  rankdiff::Run run = row_of_builds(
      {{{"s/x=1", ending_in(Status::error, "k")}, {"s/x=1/y=2", ending_in(Status::mismatch, "k")}}});
  analyse(run, {}, {});
  EXPECT_EQ(run.findings.at(0).status, "error");
  EXPECT_EQ(run.findings.at(0).severity, Severity::silent);
}

TEST(Harm, TheTerminalFoldsKnownDefectsUnlessTheyDecide) {
  rankdiff::Run run = row_of_builds(
      {{{"s/x=1", ending_in(Status::error, "k")}, {"s/x=2", ending_in(Status::mismatch, "l")}}});
  analyse(run, {}, {{{"k", {"First title"}}, {"l", {"Second title"}}}});
  EXPECT_THAT(terminal_summary(run, {}),
              HasSubstr("KNOWN       b0   2 defects already on record: 1 silent, 1 exception\n"));
  EXPECT_THAT(terminal_summary(run, {}), Not(HasSubstr("title")));
  EXPECT_THAT(terminal_summary(run, {.strict = true}), HasSubstr("First title"));
}

TEST(Drift, StoredResultsTellWhatKindOfThingChanged) {
  const auto symptom = [](const char* layout) {
    rankdiff::Run run =
        row_of_builds({{{"s/x=1", {.status = Status::pass, .digest = "v1:0", .layout = "p/s"}}},
                       {{"s/x=1", {.status = Status::pass, .digest = "v1:1", .layout = layout}}}});
    analyse(run, {}, {});
    return run.findings.at(0).symptom;
  };
  EXPECT_THAT(symptom("q/t"), testing::EndsWith("other placements"));
  EXPECT_THAT(symptom("p/t"), testing::EndsWith("other strides"));
  EXPECT_THAT(symptom("p/s"), testing::EndsWith("other bits"));
  EXPECT_THAT(symptom(""), HasSubstr("a stride, a placement or a rounding"));
}

TEST(ChangeCoverage, WhatAnyPartEnteredCountsAndWhatTheUserReachesLeadsTheRest) {
  const auto part = [](const char* id, const char* entered, const char* reached_from) {
    Result result = kPasses;
    result.entered = {entered};
    rankdiff::Run run = row_of_builds({{{id, kPasses}}, {{id, result}}});
    run.coverage = {
        "b1", "b0", "b0",
        "",   4,    {{"a.py", "f", 1}, {"a.py", "g", 5}, {"a.py", "h", 9}, {"z.py", "i", 1, reached_from}}};
    analyse(run, {}, {});
    return run;
  };
  rankdiff::Run run = part("s/x=1", "a.py:1", "");
  absorb(run, part("s/x=2", "a.py:9", "fully_shard"));
  analyse(run, {}, {});
  EXPECT_EQ(verdict_of(run, {}).reason,
            "nothing new is wrong in b1; cases entered 2 of the 4 functions that changed");
  EXPECT_THAT(terminal_summary(run, {}), HasSubstr("compiled code is not measured"));
  const ChangeCoverage stored = parse_report(report_of(run)).run.coverage.value_or(ChangeCoverage());
  EXPECT_THAT(stored.missed, ElementsAre(testing::Field(&ChangedFunction::name, "i"),
                                         testing::Field(&ChangedFunction::name, "g")));
}

TEST(ChangeCoverage, AgainstAStoredBaselineItIsNotChecked) {
  const rankdiff::Run baseline = row_of_builds({{{"s/x=1", kPasses}}});
  rankdiff::Run run = baseline;
  analyse(run, {&baseline}, {});
  EXPECT_THAT(terminal_summary(run, {}), HasSubstr("which functions changed was not checked"));
  EXPECT_THAT(report_of(run), Not(HasSubstr("\"changed\"")));
}

TEST(DefectHistories, SayWhenEachBeganAndEndedAndWhatPassesNearIt) {
  const auto build = [](const Result& raw, const Result& old) {
    return ResultsById{{"s/n=1/group=raw", raw},
                       {"s/n=1", kPasses},
                       {"s/n=2/other=1", kPasses},
                       {"t/old=1/a=1/b=1/c=1/d=1", old}};
  };
  const Result wrong = ending_in(Status::mismatch, "k");
  rankdiff::Run run =
      row_of_builds({build(kPasses, wrong), build(ending_in(Status::error), wrong),
                     build(ending_in(Status::error), ending_in(Status::skipped)), build(kPasses, wrong)});
  ReportContext context{{{"k", {.fixed_release = "9.0.0"}}}};
  context.features_of = [](const std::string& id) {
    return id[0] == 't' ? Strings{"FSDP2", "TP"} : Strings();
  };
  analyse(run, {}, context);
  ASSERT_EQ(run.defects.size(), 2U);
  const DefectHistory& silent = run.defects[0];
  EXPECT_THAT(silent.states, ElementsAre("present", "present", "untested", "present"));
  EXPECT_EQ(std::tie(silent.began, silent.fixed, silent.way_round), std::tuple("", "9.0.0", ""));
  EXPECT_THAT(silent.needs, ElementsAre(Strings{"FSDP2", "TP"}));
  const DefectHistory& raw = run.defects[1];
  EXPECT_THAT(raw.states, ElementsAre("absent", "present", "present", "absent"));
  EXPECT_EQ(std::tie(raw.began, raw.fixed, raw.way_round, raw.change),
            std::tuple("b1", "b3", "s/n=1", "without group=raw"));
}

TEST(StandIn, IsNeverComparedWithAGpu) {
  const rankdiff::Run on_gpu = row_of_builds({{{"s/x=1", ending_in(Status::error)}}});
  rankdiff::Run run = row_of_builds({{{"s/x=1", kPasses}}}, "stand_in");
  analyse(run, {&on_gpu}, {});
  EXPECT_THAT(run.findings, testing::IsEmpty());  // it has fixed nothing
  EXPECT_EQ(exit_code_of(run, {}), ExitCode::not_run);
  EXPECT_FALSE(is_same_cell(run.cells[0].cell, on_gpu.cells[0].cell));
}

TEST(StandIn, EveryReportSaysSo) {
  rankdiff::Run run = row_of_builds({{{"s/x=1", ending_in(Status::error)}, {"s/x=2", kPasses}}}, "stand_in");
  run.cells[0].cell.evidence.device = "Fake H100";
  analyse(run, {}, {});
  const std::string report = bug_report(run, run.findings.at(0), {.made_public = std::identity()}, {});
  for (const std::string& text :
       {terminal_summary(run, {}), markdown_summary(run, {}, "run"), junit_of(run, {}, "run"), report})
    EXPECT_THAT(text, HasSubstr("on a stand-in, not a GPU"));
  EXPECT_THAT(terminal_summary(run, {}), HasSubstr("b0          1 pass, 1 error on a stand-in, not a GPU\n"));
  EXPECT_THAT(report, Not(HasSubstr("H100")));
}

TEST(TorchWords, ReplaceTheShortNotation) {
  EXPECT_EQ(in_torch_words("add fails whenever a=S0,R|Psum and dtype=bf16"),
            "add fails whenever a=Shard(0),Replicate()|Partial(sum) and dtype=torch.bfloat16");
  EXPECT_EQ(in_torch_words("O1: result 0 has shape 3, not 1x3x2"), "result 0 has shape (3,), not (1, 3, 2)");
  EXPECT_EQ(in_torch_words("D2: out has 1 (0x3f800000) at [0], not 2 (0x40000000)"),
            "out has 1 (0x3f800000) at [0], not 2 (0x40000000)");
}

}  // namespace
}  // namespace rankdiff
