#include "reports/analysis/analysis.h"

#include <gmock/gmock.h>

#include "reports/writers/terminal.h"

namespace rankdiff {
namespace {

using Runs = rankdiff::Run;  // inside a test, Run is GoogleTest's
using testing::HasSubstr;

Result with(Status status, const std::string& known = "") {
  return {
      .status = status, .digest = status == Status::pass ? "v1:0" : "", .symptom = "trouble", .known = known};
}

CellResults cell_of(const std::string& label, const std::map<std::string, Result>& results, int world = 2) {
  CellResults entry{{{.label = label}, "torch", "gloo", world}};
  for (auto [id, result] : results) {
    if (result.status == Status::skipped && result.detail.empty()) entry.cell.skip_reason = "no GPU";
    result.case_id = id;
    result.cell = entry.cell.id();
    entry.results.put(result);
  }
  return entry;
}

// One case, on one build after another. The last gates.
Runs analysed(const std::vector<Result>& history) {
  Runs run{.complete = true};
  for (const Result& result : history)
    run.cells.push_back(cell_of("b" + std::to_string(run.cells.size()), {{"s/op=x", result}}));
  run.cells.back().cell.build.gates = true;
  analyse(run, {}, {{{"old", {"An old defect"}}, {"new", {"A new defect", {9, 0, 0}}}}});
  return run;
}

// The kinds of the last build's findings, and the exit code.
std::string outcome(const std::vector<Result>& history, const Policy& policy = {}) {
  const Runs run = analysed(history);
  std::string text;
  for (const Finding& finding : run.findings) {
    if (finding.build == run.cells.back().cell.build.label) text.append(name_of(finding.kind)).append(" ");
  }
  return text + std::to_string(static_cast<int>(exit_code_of(run, policy)));
}

TEST(Analysis, AFailureIsNewUnlessKnownOrInherited) {
  EXPECT_EQ(outcome({with(Status::error)}), "failure 1");
  EXPECT_EQ(outcome({with(Status::error, "k")}), "failure 0");
  EXPECT_EQ(outcome({with(Status::error), with(Status::error)}), "failure 0");
  EXPECT_EQ(outcome({with(Status::unsupported), with(Status::error)}), "failure 1");
  EXPECT_EQ(outcome({with(Status::error, "k")}, {.strict = true}), "failure 1");
}

TEST(Analysis, CountsAFloodOfLikeFailuresWithoutKeepingThemAndStillShowsARareOne) {
  std::map<std::string, Result> before;
  std::map<std::string, Result> after;
  const auto regress = [&](const std::string& id, const Result& result) {
    before[id] = with(Status::pass);
    after[id] = result;
  };
  for (int i = 0; i < 30000; ++i) regress("s/op=x/seed=" + std::to_string(i), with(Status::error, "old"));
  regress("s/op=x/seed=9999x", with(Status::crash, "new"));
  Runs run{.complete = true, .cells = {cell_of("a", before), cell_of("b", after)}};
  analyse(run, {}, {{{"old", {"An old defect"}}, {"new", {"A new defect"}}}});

  ASSERT_EQ(run.findings.size(), 2U);
  const Finding& flood = *std::ranges::find(run.findings, "old", &Finding::known);
  EXPECT_EQ(flood.cases, 30000U);
  EXPECT_EQ(flood.spread.at("b/torch/gloo/w2").at("s"), 30000U);
  EXPECT_LT(flood.case_ids.size(), 16000U);
  EXPECT_EQ(std::ranges::find(run.findings, "new", &Finding::known)->minimal, "s/op=x/seed=9999x");
}

TEST(Analysis, LosingAPassOrChangingTheKindOfFailureIsARegression) {
  EXPECT_EQ(outcome({with(Status::pass), with(Status::mismatch, "k")}), "regression 1");
  EXPECT_EQ(outcome({with(Status::pass), with(Status::unsupported)}), "regression 1");
  EXPECT_EQ(outcome({with(Status::error), with(Status::crash)}), "regression 1");
  EXPECT_EQ(outcome({with(Status::mismatch, "k"), with(Status::crash, "k")}), "failure 0");
}

TEST(Analysis, AnOldFailureDoesNotHideANewOneButMayBeReworded) {
  const auto failing = [](const char* symptom) {
    return Result{.status = Status::error, .symptom = symptom};
  };
  EXPECT_EQ(outcome({failing("KeyError: a"), failing("TypeError: a")}), "regression 1");
  EXPECT_EQ(outcome({failing("KeyError: a"), failing("KeyError: b")}), "failure 0");
}

TEST(Analysis, AFixThatUncoversAnOldDefectIsNoRegression) {
  EXPECT_EQ(outcome({with(Status::error, "k"), with(Status::crash, "old")}), "failure 0");
  EXPECT_EQ(outcome({with(Status::error, "k"), with(Status::crash, "new")}), "regression 1");
}

TEST(Analysis, ABaselineThatComparesNothingIsNotPassedOver) {
  Runs baseline = analysed({with(Status::skipped)});
  Runs run = analysed({with(Status::pass)});
  analyse(run, {&baseline}, {});
  EXPECT_THAT(terminal_summary(run, {}), HasSubstr("no case ran in both"));
  EXPECT_EQ(exit_code_of(run, {}), ExitCode::not_run);
  const Runs accepted;
  analyse(run, {&baseline, &accepted}, {});
  EXPECT_EQ(exit_code_of(run, {}), ExitCode::ok);
  baseline.cells[0].cell.build.problem = "no torch";
  analyse(run, {&baseline, &accepted}, {});
  EXPECT_EQ(exit_code_of(run, {}), ExitCode::not_run);
}

TEST(Analysis, OnlyTheGatingBuildDecides) {
  EXPECT_EQ(outcome({with(Status::pass), with(Status::error), with(Status::pass)}), "fixed 0");
  EXPECT_EQ(outcome({with(Status::unsupported), with(Status::pass)}), "0");
}

TEST(Analysis, DriftAndFlakesFailOnlyOnRequest) {
  const Result other_bits{.status = Status::pass, .digest = "v1:1"};
  const Result flaky{.status = Status::pass, .digest = "v1:0", .flaky = "crash"};
  EXPECT_EQ(outcome({with(Status::pass), other_bits}), "drift 0");
  EXPECT_EQ(outcome({with(Status::pass), other_bits}, {.fail_on = {"drift"}}), "drift 1");
  EXPECT_EQ(outcome({with(Status::pass), {.status = Status::pass, .digest = "v2:1"}}), "0");
  EXPECT_EQ(outcome({with(Status::pass), flaky}), "flaky 0");
  EXPECT_EQ(outcome({flaky}, {.fail_on = {"flaky"}}), "flaky 1");
  EXPECT_EQ(outcome({flaky, with(Status::crash)}), "regression 1");
  EXPECT_EQ(outcome({with(Status::pass), {.status = Status::mismatch, .flaky = "pass"}}), "regression 1");
  EXPECT_EQ(outcome({flaky, with(Status::mismatch)}), "regression 1");
}

TEST(Analysis, ASkipCountsIfItWasRequiredOrTheBaselineRanIt) {
  EXPECT_EQ(outcome({with(Status::skipped)}), "3");
  Runs run = analysed({with(Status::skipped)});
  run.cells[0].cell.required = false;
  analyse(run, {}, {});
  EXPECT_EQ(exit_code_of(run, {}), ExitCode::ok);
  const Runs baseline = analysed({with(Status::pass)});
  analyse(run, {&baseline}, {});
  EXPECT_EQ(exit_code_of(run, {}), ExitCode::not_run);
}

TEST(Analysis, ABuildMayLackABackendThatAnotherOfTheRunHasUnlessItWasAskedFor) {
  Runs run = analysed({with(Status::pass), with(Status::skipped)});
  EXPECT_EQ(exit_code_of(run, {}), ExitCode::not_run);
  run.cells[1].cell.required = false;
  analyse(run, {}, {});
  EXPECT_EQ(exit_code_of(run, {}), ExitCode::ok);
}

TEST(Analysis, AnUnfinishedRunIsNeverGreenButAFailureBeatsIt) {
  for (const auto& [status, code] :
       {std::pair{Status::pass, ExitCode::not_run}, {Status::error, ExitCode::failures}}) {
    Runs run = analysed({with(status)});
    run.complete = false;
    analyse(run, {}, {});
    EXPECT_EQ(exit_code_of(run, {}), code);
  }
}

TEST(Analysis, ARegressionIsNotForgottenOnceTwoBuildsHaveIt) {
  const Runs run = analysed({with(Status::pass), with(Status::error, "k"), with(Status::error, "k")});
  const Finding& finding = run.findings.at(1);
  EXPECT_EQ(std::tie(finding.kind, finding.baseline, finding.began, finding.build),
            std::tuple(FindingKind::regression, "b0", "b1", "b2"));
  EXPECT_EQ(outcome({with(Status::error), with(Status::crash), with(Status::crash)}), "regression 1");
  EXPECT_EQ(outcome({with(Status::unsupported), with(Status::error), with(Status::error)}), "failure 1");
  const Result other_bits{.status = Status::pass, .digest = "v1:1"};
  EXPECT_EQ(outcome({with(Status::pass), other_bits, other_bits}, {.fail_on = {"drift"}}), "drift 1");
}

TEST(Analysis, ABaselineStandsForItsBuildsThatGated) {
  Runs baseline = analysed({with(Status::pass), with(Status::error)});
  Runs run = analysed({with(Status::error)});
  analyse(run, {&baseline}, {});
  EXPECT_EQ(exit_code_of(run, {}), ExitCode::ok);
  std::swap(baseline.cells[0].cell.build.gates, baseline.cells[1].cell.build.gates);
  analyse(run, {&baseline}, {});
  EXPECT_EQ(run.findings.at(0).kind, FindingKind::regression);
}

TEST(Analysis, ARevisionStopsOnlyTheComparisonsThatItTouched) {
  const Runs baseline = analysed({with(Status::pass)});
  const auto kind = [&](const std::string& suite, bool touches) {
    Runs run = analysed({with(Status::error, "k")});
    run.specification = 2;
    run.revisions[suite] = 2;
    analyse(run, {&baseline}, {.is_revised = [=](const std::string&, int, int, bool) { return touches; }});
    return run.findings.at(0).kind;
  };
  EXPECT_EQ(kind("other", true), FindingKind::regression);
  EXPECT_EQ(kind("s", false), FindingKind::regression);
  EXPECT_EQ(kind("s", true), FindingKind::failure);
}

TEST(Analysis, TheUsersCodeGetsNoExcuseFromAge) {
  Runs own{.complete = true};
  own.cells = {cell_of("a", {{"user/name=f", with(Status::error)}}),
               cell_of("b", {{"user/name=f", with(Status::error)}})};
  own.cells[1].cell.build.gates = true;
  analyse(own, {}, {});
  EXPECT_EQ(exit_code_of(own, {}), ExitCode::failures);

  Runs patched = analysed({with(Status::error, "k"), with(Status::error, "k")});
  patched.cells.push_back(cell_of("b1~stock", {{"s/op=x", with(Status::pass)}}));
  patched.cells.back().cell.build.stock_of = "b1";
  for (const bool waived : {false, true}) {
    analyse(patched, {}, {{{"k", {.waived = waived, .is_shipped = false}}}});
    EXPECT_EQ(exit_code_of(patched, {}), waived ? ExitCode::ok : ExitCode::failures);
  }
}

TEST(Analysis, ASuiteWhoseApiIsAbsentIsNotAPass) {
  EXPECT_EQ(outcome({{.status = Status::unsupported, .symptom = "no module", .absent = true}}), "3");
  EXPECT_EQ(outcome({with(Status::unsupported)}), "0");
}

TEST(Analysis, TheEnvironmentIsBlamedOnlyWhereItShows) {
  const auto blame = [](const char* version, const char* python, const char* package) {
    Runs run = analysed({with(Status::pass), {.status = Status::error, .package = package}});
    std::tie(run.cells[0].cell.build.version, run.cells[0].cell.build.python_version) =
        std::pair("1.0", "3.13.0");
    std::tie(run.cells[1].cell.build.version, run.cells[1].cell.build.python_version) =
        std::pair(version, python);
    analyse(run, {}, {});
    EXPECT_EQ(exit_code_of(run, {}), ExitCode::failures);
    return run.findings.at(0).blame + "; " + join(run.caveats, "");
  };
  EXPECT_EQ(blame("2.0", "3.11.0", "python"),
            "environment; b0 and b1 also differ in Python (3.13.0 and 3.11.0)");
  EXPECT_THAT(blame("1.0", "3.11.0", ""), testing::StartsWith("environment; "));
  EXPECT_THAT(blame("2.0", "3.11.0", ""), testing::StartsWith("; b0 and b1 also differ"));
  EXPECT_EQ(blame("2.0", "3.13.0", "python"), "; ");
}

TEST(Analysis, OneCauseIsOneFindingWithItsSmallestCase) {
  Runs run{.complete = true};
  run.cells = {cell_of("a", {{"c/world=2/op=x/shape=9/group=raw", with(Status::error)},
                             {"c/world=2/op=x/shape=3/group=raw", with(Status::error)},
                             {"c/world=2/op=y/shape=3", with(Status::crash)}}),
               cell_of("a", {{"c/world=4/op=x/shape=1/group=raw/async=1", with(Status::error)}}, 4)};
  analyse(run, {},
          {.roles = {{"c", {{{"world", Role::ranks}, {"op", Role::subject}, {"shape", Role::shape}}}}}});
  ASSERT_EQ(run.findings.size(), 2U);
  EXPECT_THAT(
      terminal_summary(run, {}),
      HasSubstr("FAILURE     a   gloo, 2 to 4 ranks   3 cases\n  x fails in every case tried\n  trouble\n"
                "  smallest    c/world=2/op=x/shape=3/group=raw\n"));
}

TEST(Analysis, AMissingPackageCountsIfTheCaseWasNamedOrTheBaselineRanIt) {
  const Result lacking{.status = Status::skipped, .detail = "install numpy"};
  EXPECT_EQ(outcome({with(Status::pass), lacking}), "3");
  Runs run = analysed({lacking});
  EXPECT_EQ(exit_code_of(run, {}), ExitCode::ok);
  EXPECT_THAT(terminal_summary(run, {}), HasSubstr("install numpy"));
  run.named = true;
  analyse(run, {}, {});
  EXPECT_EQ(exit_code_of(run, {}), ExitCode::not_run);
}

TEST(Analysis, OnlyAWaiverLetsARegressionThrough) {
  Runs run = analysed({with(Status::pass), with(Status::error, "k")});
  analyse(run, {}, {{{"k", {.title = "Waived", .waived = true}}}});
  EXPECT_EQ(run.findings.at(0).kind, FindingKind::regression);
  EXPECT_EQ(exit_code_of(run, {}), ExitCode::ok);
  EXPECT_EQ(exit_code_of(run, {.strict = true}), ExitCode::failures);
}

TEST(Analysis, AKnownDefectInTheBaselineDoesNotHideAnotherFailure) {
  const auto wrong = [](const Strings& signs, const char* known) {
    return Result{.status = Status::mismatch, .symptom = "wrong", .known = known, .signs = signs};
  };
  EXPECT_EQ(outcome({wrong({"a"}, "k"), wrong({"b", "a"}, "")}), "regression 1");
  EXPECT_EQ(outcome({wrong({"a"}, "k"), wrong({"a"}, "")}), "failure 0");
  const Result raised{.status = Status::error, .symptom = "E: a", .known = "k", .origin = "f (a.py:1)"};
  EXPECT_EQ(outcome({raised, {.status = Status::error, .symptom = "E: b", .origin = "g (a.py:9)"}}),
            "regression 1");
  EXPECT_EQ(outcome({raised, {.status = Status::error, .symptom = "E: b", .origin = "f (a.py:2)"}}),
            "failure 0");
}

TEST(Analysis, AWaiverCoversOnlyItsOwnCases) {
  const auto raised = [](Status status, const char* known) {
    return Result{.status = status, .symptom = "E: a", .known = known, .origin = "f (a.py:1)"};
  };
  Runs run{.complete = true};
  run.cells = {
      cell_of("a", {{"s/op=x", with(Status::pass)}, {"s/op=y", with(Status::pass)}}),
      cell_of("b", {{"s/op=x", raised(Status::error, "k")}, {"s/op=y", raised(Status::unsupported, "")}})};
  run.cells[1].cell.build.gates = true;
  analyse(run, {}, {{{"k", {.waived = true}}}});
  EXPECT_EQ(exit_code_of(run, {}), ExitCode::failures);
}

TEST(Analysis, ASporadicDefectOfBothBuildsIsNeitherARegressionNorFixed) {
  Runs run = analysed({with(Status::pass), with(Status::crash, "k"), with(Status::pass)});
  const auto kinds = [&](bool in_all) {
    analyse(run, {},
            {{{"k", {.is_sporadic_in = [=](const Build& build) { return in_all || build.label == "b1"; }}}}});
    std::string text;
    for (const Finding& finding : run.findings) text.append(name_of(finding.kind)).append(" ");
    return text;
  };
  EXPECT_EQ(kinds(true), "failure ");
  EXPECT_EQ(kinds(false), "regression fixed ");
}

TEST(Analysis, AWaiverOfTheFrameworksDefectDoesNotCoverAPatch) {
  Runs run{.complete = true};
  run.cells = {cell_of("a", {{"s/op=x", with(Status::pass)}}),
               cell_of("b~stock", {{"s/op=x", with(Status::pass)}}),
               cell_of("b", {{"s/op=x", with(Status::error, "k")}})};
  run.cells[1].cell.build.stock_of = "b";
  run.cells[2].cell.build.gates = true;
  analyse(run, {}, {{{"k", {.title = "A defect", .waived = true}}}});
  EXPECT_EQ(exit_code_of(run, {}), ExitCode::failures);
}

}  // namespace
}  // namespace rankdiff
