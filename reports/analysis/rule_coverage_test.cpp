#include "reports/analysis/rule_coverage.h"

#include <gmock/gmock.h>

#include "reports/analysis/analysis.h"
#include "reports/store/stored_json.h"
#include "reports/writers/summary.h"
#include "reports/writers/tally.h"
#include "reports/writers/terminal.h"

namespace rankdiff {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

// Each case is named after the one overload that it dispatches.
CellResults ruled_cell(const std::string& label, const Strings& rules,
                       const std::map<std::string, Status>& cases, int world = 2) {
  CellResults entry{{{.label = label, .version = label}, "torch", "gloo", world}};
  if (!rules.empty()) entry.cell.build.sharding_rules = std::make_shared<const Strings>(rules);
  for (const auto& [overload, status] : cases) {
    entry.results.put({.case_id = "operator/op=" + split(overload, '.')[1],
                       .cell = entry.cell.id(),
                       .status = status,
                       .symptom = "trouble",
                       .dispatched = {overload}});
  }
  return entry;
}

Run covered(std::vector<CellResults> cells, const Run* baseline = nullptr) {
  Run run{.complete = true, .cells = std::move(cells)};
  run.cells.back().cell.build.gates = true;
  analyse(run, {baseline}, {});
  return run;
}

TEST(RuleCoverage, CountsTheOperatorsWhoseRuleACasePassedOrFailedOn) {
  const Strings rules = {"aten.a.default", "aten.a.out", "aten.b.default", "aten.c.default",
                         "aten.d.default", "aten.e.out", "aten.f.default"};
  const auto run = covered({ruled_cell("1", rules, {{"aten.a.out", Status::pass}}),
                            ruled_cell("1", rules,
                                       {{"aten.b.default", Status::timeout},
                                        {"aten.c.default", Status::unsupported},
                                        {"aten.d.default", Status::skipped},
                                        {"aten.e.default", Status::pass},
                                        {"aten.ruleless.default", Status::pass}},
                                       4)});
  ASSERT_EQ(run.rule_coverage.size(), 1U);
  EXPECT_THAT(run.rule_coverage[0].unexercised, ElementsAre("aten.c", "aten.d", "aten.e", "aten.f"));
  EXPECT_EQ(coverage_in_words(run.rule_coverage[0]), "sharding rules: exercised 2 of 6 operators");
}

TEST(RuleCoverage, NamesWhatTheTrustedBuildLacksAndNoCaseDispatched) {
  const CellResults trusted = ruled_cell("1", {"aten.old.default"}, {});
  const CellResults later = ruled_cell("2", {"aten.fresh.default", "aten.old.out", "aten.tried.default"},
                                       {{"aten.tried.default", Status::unsupported}});
  const auto baseline = covered({trusted});
  for (const auto& run : {covered({trusted, later}), covered({later}, &baseline)}) {
    const char* line = "sharding rules: exercised 0 of 3 operators; new and without a case: aten.fresh\n";
    EXPECT_THAT(terminal_summary(run, {}, "."), HasSubstr(line));
    EXPECT_THAT(markdown_summary(run, {}, "."), HasSubstr("exercised 0 of 3 operators; new and without"));
  }
  EXPECT_THAT(covered({ruled_cell("1", {}, {}), later}).rule_coverage.at(0).new_without_case, IsEmpty());
}

TEST(RuleCoverage, NeedsBothAListAndACase) {
  EXPECT_THAT(covered({ruled_cell("1", {"aten.a.default"}, {})}).rule_coverage, IsEmpty());
  EXPECT_THAT(covered({ruled_cell("1", {}, {{"aten.a.default", Status::pass}})}).rule_coverage, IsEmpty());
}

TEST(RuleCoverage, NeverFailsTheRunAndKeepsItsLineShort) {
  Strings rules;
  for (char name = 'a'; name <= 'k'; ++name) rules.push_back("aten." + std::string(1, name) + ".default");
  const std::map<std::string, Status> cases = {{rules[0], Status::pass}};
  const auto run = covered({ruled_cell("1", {rules[0]}, cases), ruled_cell("2", rules, cases)});
  EXPECT_EQ(exit_code_of(run, {.strict = true}), ExitCode::ok);
  EXPECT_THAT(coverage_in_words(run.rule_coverage.at(1)), HasSubstr("aten.f and 5 more, in report.json"));
}

TEST(RuleCoverage, AReportHoldsTheListOnceAndGivesItBackToEveryCell) {
  const Strings rules = {"aten.a.default", "aten.b.default"};
  const std::string text = report_of(
      covered({ruled_cell("1", rules, {{"aten.a.default", Status::error}}), ruled_cell("1", rules, {}, 4)}));
  EXPECT_EQ(text.find("aten.b.default"), text.rfind("aten.b.default"));
  const auto run = parse_report(text).run;
  ASSERT_TRUE(run.cells.at(1).cell.build.sharding_rules);
  EXPECT_EQ(*run.cells[1].cell.build.sharding_rules, rules);
  EXPECT_THAT(run.rule_coverage.at(0).unexercised, ElementsAre("aten.b"));
  EXPECT_THAT(run.findings.at(0).operators, ElementsAre("a"));
}

}  // namespace
}  // namespace rankdiff
