// The real history, comparison and verdict, with made-up results in the place of ranks.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include <random>

#include "cases/suites/catalog.h"
#include "harness/session/baseline.h"
#include "harness/session/known.h"
#include "harness/session/run.h"
#include "reports/analysis/analysis.h"
#include "reports/store/store.h"

namespace rankdiff {
namespace {

struct MadeUpBuild {
  std::set<int> broken;  // the cases that fail
  bool gates = false;
  std::string version = "2.99.0";
};

std::string numbered_case(int number) { return parse_case(fmt::format("collective/shape={}", number)).id(); }

class Series : public testing::Test {
 protected:
  void SetUp() override { testing::internal::CaptureStdout(); }
  void TearDown() override { testing::internal::GetCapturedStdout(); }

  int night(const std::vector<MadeUpBuild>& builds, const std::vector<int>& cases = {1}, int keep = 30) {
    Invocation invocation;
    invocation.config.history = (scratch.path() / name).string();
    invocation.config.baseline = std::exchange(given_baseline, "");
    invocation.config.keep = keep;
    for (const int number : cases) invocation.config.cases.push_back(numbered_case(number));
    return static_cast<int>(night_command(invocation, [&](const Invocation& tonight) {
      last = {.complete = true};
      for (const MadeUpBuild& build : builds) {
        CellResults entry{
            {{.label = fmt::format("b{}", last.cells.size()), .version = build.version, .gates = build.gates},
             "torch",
             "gloo",
             2}};
        for (const int number : cases) {
          const bool fails = build.broken.contains(number);
          entry.results.put({numbered_case(number), entry.cell.id(), fails ? Status::mismatch : Status::pass,
                             fails ? "" : "v1:0"});
        }
        last.cells.push_back(std::move(entry));
      }
      static const DefectList defects = defects_of({});
      analyse(last, baseline_of(tonight, defects).view(), report_context_of(defects));
      last_folder = tonight.config.out;
      last_baseline = tonight.config.baseline;
      fs::create_directories(last_folder);
      static_cast<void>(RunWriter(last_folder, last));
      return exit_code_of(last, {});
    }));
  }

  TemporaryFolder scratch;
  std::string name = "history";
  std::string given_baseline, last_folder, last_baseline;
  rankdiff::Run last;
};

TEST_F(Series, ARegressionFailsEveryNightUntilItIsFixed) {
  EXPECT_EQ(night({{}, {{}, true}}), 0);
  EXPECT_EQ(night({{}, {{1}, true}}), 1);
  EXPECT_EQ(night({{{1}}, {{1}, true}}), 1);
  EXPECT_EQ(last.findings.back().began, "b0");
  EXPECT_EQ(night({{{1}}, {{}, true}}), 0);
}

TEST_F(Series, ARegressionOfTheFirstNightOutlivesThatNight) {
  EXPECT_EQ(night({{}, {{1}, true}}, {1}, 1), 1);
  for (int again = 0; again < 3; ++again) EXPECT_EQ(night({{{1}}, {{1}, true}}, {1}, 1), 1);
  given_baseline = last_folder;
  EXPECT_EQ(night({{{1}}, {{1}, true}}), 0);
  EXPECT_EQ(night({{{1}}, {{1}, true}}), 0);
}

TEST_F(Series, TheLinkToTheLatestNightCanBeTheBaseline) {
  EXPECT_EQ(night({{}, {{1}, true}}), 1);
  given_baseline = scratch.path() / name / "latest";
  EXPECT_EQ(night({{{1}, true}}), 0);
  EXPECT_EQ(night({{{1}, true}}), 0);
}

TEST_F(Series, WhatWasAcceptedIsWorkedOutAgainFromTheNights) {
  EXPECT_EQ(night({{}, {{1}, true}}), 1);
  fs::remove_all(scratch.path() / name / "accepted");
  EXPECT_EQ(night({{{1}}, {{1}, true}}), 1);
}

TEST_F(Series, TheOrderOfCasesDoesNotStartANewOne) {
  night({{{}, true}}, {1, 2});
  const std::string both = last_folder;
  night({{{}, true}}, {3});
  night({{{}, true}}, {2, 1});
  EXPECT_EQ(last_baseline, both);
}

TEST_F(Series, AnOlderBuildThatGatesDoesNotAnswerForWhatANewerOneFixed) {
  for (int again = 0; again < 2; ++again)
    EXPECT_EQ(night({{{1}, false, "2.1.0"}, {{1}, true, "2.2.0"}, {{}, true, "2.3.0"}}), 0);
}

// A case is trusted once it has passed on a build that gated, or on one before a build that gated and failed
// it.
TEST_F(Series, NoSequenceOfNightsTurnsARegressionGreenOrAPassRed) {
  std::mt19937 random(1);
  const auto one_in = [&](unsigned count) { return random() % count == 0; };
  int regressions = 0;
  for (int series = 0; series < 20; ++series) {
    name = fmt::format("history-{}", series);
    std::set<int> trusted;
    for (int day = 0; day < 7; ++day) {
      std::vector<int> cases = {1, 2, 3};
      std::ranges::shuffle(cases, random);
      cases.resize(1 + random() % 3);
      std::vector<MadeUpBuild> builds(1 + random() % 3);
      std::set<int> broken;
      for (MadeUpBuild& build : builds) {
        if (one_in(2)) broken = one_in(3) ? std::set<int>() : std::set{1 + static_cast<int>(random() % 3)};
        build = {broken, one_in(&build == &builds.back() ? 1 + day % 2 : 3)};
      }
      bool has_regression = false;
      bool has_failure = false;
      std::set<int> passed = trusted;
      for (const MadeUpBuild& build : builds) {
        for (const int number : cases) {
          const bool fails = build.broken.contains(number);
          if (!fails) passed.insert(number);
          if (build.gates && passed.contains(number)) trusted.insert(number);
          has_failure = has_failure || (build.gates && fails);
          has_regression = has_regression || (build.gates && fails && passed.contains(number));
        }
      }
      const int code = night(builds, cases, 1 + static_cast<int>(random() % 3));
      regressions += has_regression ? 1 : 0;
      ASSERT_TRUE(has_regression ? code == 1 : has_failure || code == 0)
          << name << ", day " << day << ": " << code;
    }
  }
  EXPECT_GT(regressions, 15);
}

}  // namespace
}  // namespace rankdiff
