#include "reports/store/store.h"

#include <gmock/gmock.h>

#include "cases/model/testing.h"

namespace rankdiff {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;

class Store : public testing::Test {
 protected:
  void TearDown() override { fs::remove_all(folder); }

  void write(bool complete) {
    rankdiff::Run run{"0.1.0", 1, "request", complete, {{{{"a", "2.13.0"}, "torch", "gloo", 2}}}};
    run.cells[0].results.put(result);
    fs::create_directories(folder);
    const RunWriter writer(folder, run);
  }

  void append(const std::string& text) const {
    std::ofstream(folder / "results.jsonl", std::ios::app) << text;
  }

  fs::path folder = fs::path(testing::TempDir()) / ("rankdiff-" + std::to_string(::getpid()));
  Result result{"s/op=x", "a/torch/gloo/w2", Status::error, "",      "symptom",  "two\n\"lines\"",
                "known",  "crash",           "origin",      "model", {"a", "b"}, "order"};
};

TEST_F(Store, ReadsBackWhatItWrote) {
  write(true);
  EXPECT_EQ(load_run(folder).cells.at(0).results.keep("s/op=x"), result);
}

TEST_F(Store, KeepsAMessageThatIsNotUtf8) {
  result.detail = "bad \xff byte";
  write(true);
  EXPECT_EQ(load_run(folder).cells.at(0).results.keep("s/op=x").detail, "bad \xef\xbf\xbd byte");
}

TEST_F(Store, PassesOverOnlyTheLastLineOfAnUnfinishedRun) {
  write(false);
  append(R"({"case": "s/op)");
  EXPECT_EQ(load_run(folder).cells.at(0).results.size(), 1U);
  append("\n");
  EXPECT_THAT(complaint_of([&] { load_run(folder); }), HasSubstr("results.jsonl:2"));
}

TEST_F(Store, NoticesLostResults) {
  write(true);
  fs::resize_file(folder / "results.jsonl", 0);
  EXPECT_THAT(complaint_of([&] { load_run(folder); }),
              HasSubstr("before all the results of a/torch/gloo/w2"));
}

TEST_F(Store, RefusesWhatItCannotRead) {
  EXPECT_THAT(complaint_of([&] { load_run(folder); }), HasSubstr("is not a run directory"));
  write(true);
  std::ofstream(folder / "report.json") << R"({"schema": 99})";
  EXPECT_THAT(complaint_of([&] { load_run(folder); }), HasSubstr("upgrade rankdiff"));
}

// Every later release must open this directory as it stands.
TEST(StoredRun, Schema1OpensWhole) {
  const rankdiff::Run run = load_run(RANKDIFF_SOURCE_DIR "/reports/samples/schema-1");
  EXPECT_TRUE(run.complete);
  ASSERT_EQ(run.builds().size(), 2U);
  EXPECT_EQ(run.builds()[1].version, "2.13.0");
  const std::string id = "collective/world=2/op=all_to_all_single/shape=4/group=raw";
  EXPECT_EQ(run.cells.at(0).results.keep(id).status, Status::pass);
  EXPECT_EQ(run.cells.at(2).results.keep(id).status, Status::error);
  EXPECT_EQ(run.cells.at(3).results.keep(id).status, Status::skipped);
  EXPECT_EQ(run.findings.at(0).minimal, id);
}

TEST(StoredRun, Schema1WithInvestigationsOpensWhole) {
  const rankdiff::Run run = load_run(RANKDIFF_SOURCE_DIR "/reports/samples/schema-1-shrunk");
  EXPECT_EQ(run.investigations.at(0).minimal.case_id, run.findings.at(0).minimal);
  EXPECT_EQ(run.findings.at(0).model, "strides ignored");
  EXPECT_EQ(run.findings.at(0).repro, "repro/in_place_ignores_strides.py");
  EXPECT_EQ((*run.cells.at(0).results.begin()).second.choice, "f32 500 becomes 448");
}

TEST(StoredRun, Schema1WithAPictureOpensWhole) {
  const rankdiff::Run run = load_run(RANKDIFF_SOURCE_DIR "/reports/samples/schema-1-pictured");
  EXPECT_THAT(run.started, testing::EndsWith("Z"));
  EXPECT_TRUE(run.policy.value_or(Policy()).strict);
  const Finding& finding = run.findings.at(0);
  EXPECT_EQ(finding.spread.at("2.14.1/torch/gloo/w2").at("collective"), 1U);
  EXPECT_EQ(finding.picture.at(1).title, "inputs[0] on rank 1");
  EXPECT_THAT(finding.picture.at(1).marks, testing::ElementsAre(1));
}

TEST(StoredRun, Schema1WithCasesOfTheUsersOpensWhole) {
  const rankdiff::Run run = load_run(RANKDIFF_SOURCE_DIR "/reports/samples/schema-1-own-cases");
  const Result& pass = run.cells.at(0).results.keep("user/mesh=2/name=halves");
  EXPECT_THAT(pass.sketches.at(0).numbers, testing::ElementsAre(1.5, 0.5, -1.5));
  EXPECT_TRUE(pass.allows_noise);
  EXPECT_EQ(pass.logs, "logs/halves-2/2.14.1-gloo");
  EXPECT_EQ(std::ranges::count(run.findings.at(0).layers, "first", &LayerError::state), 1);
}

TEST(StoredRun, Schema1WithOperatorsOpensWhole) {
  const rankdiff::Run run = load_run(RANKDIFF_SOURCE_DIR "/reports/samples/schema-1-operators");
  const CellResults& entry = run.cells.at(0);
  ASSERT_TRUE(entry.cell.build.sharding_rules);
  EXPECT_EQ(entry.cell.build.sharding_rules->size(), 857U);
  EXPECT_THAT(entry.results.keep("operator/op=lcm/mesh=2/shape=4x6").dispatched,
              testing::ElementsAre("aten.lcm.default"));
  EXPECT_EQ(run.rule_coverage.at(0).operators, 506U);
  EXPECT_EQ(run.findings.at(0).operators.size(), 1U);
}

TEST(StoredRun, Schema1WithCoverageOpensWhole) {
  const rankdiff::Run run = load_run(RANKDIFF_SOURCE_DIR "/reports/samples/schema-1-coverage");
  EXPECT_EQ(run.coverage.value_or(ChangeCoverage()).changed, 410U);
  EXPECT_EQ(run.coverage.value_or(ChangeCoverage()).entered(), 3U);
  const Finding& regression = run.findings.at(0);
  EXPECT_EQ(regression.suspects.at(0).name, "all_to_all_single");
  EXPECT_THAT(regression.next.waiver, HasSubstr("raw_group_all_to_all_single"));
  EXPECT_THAT(run.cells.back().results.keep(regression.case_ids.at(0)).entered,
              testing::Not(testing::IsEmpty()));
  EXPECT_EQ(run.findings.at(1).differences.at(0).after, "448 (0x7e)");
  EXPECT_EQ(run.defects.at(0).change, "without group=raw");
  EXPECT_THAT(run.flags.builds.at("2.13.0"), testing::Contains("--python"));
}

TEST(StoredRun, AFindingFromBeforeSeveritiesGetsThatOfItsStatus) {
  EXPECT_EQ(load_run(RANKDIFF_SOURCE_DIR "/reports/samples/schema-1-shrunk").findings.at(0).severity,
            Severity::silent);
  EXPECT_EQ(load_run(RANKDIFF_SOURCE_DIR "/reports/samples/schema-1").findings.at(0).severity,
            Severity::exception);
}

}  // namespace
}  // namespace rankdiff
