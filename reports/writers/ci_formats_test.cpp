// The limits and the escaping of what a run writes for CI. harness/selftest/integration/test_dashboard.py
// parses it.
#include <gmock/gmock.h>

#include "reports/writers/annotations.h"
#include "reports/writers/junit.h"
#include "reports/writers/markdown.h"
#include "reports/writers/summary.h"

namespace rankdiff {
namespace {

using testing::HasSubstr;
using testing::Not;

Run run_with(std::size_t count, const Finding& finding) {
  Run run{"0.1.0", 1, "request", true, {{{{.label = "a", .gates = true}, "torch", "gloo", 2}}}};
  run.findings.assign(count, finding);
  return run;
}

TEST(ForeignText, KeepsCharactersAndEscapesWhatIsNoneOrSteers) {
  EXPECT_EQ(one_line("é → 𝔽"), "é → 𝔽");
  EXPECT_EQ(one_line("\xff \xc0\xaf \xed\xa0\x80 \xf4\x90\x80\x80 \xe2\x82"),
            R"(\xff \xc0\xaf \xed\xa0\x80 \xf4\x90\x80\x80 \xe2\x82)");
  EXPECT_EQ(one_line("\u009b \u2028 \uffff"), R"(\xc2\x9b \xe2\x80\xa8 \xef\xbf\xbf)");
  EXPECT_EQ(printable("a\tb\r\nc"), "a\tb\\x0d\nc");
  EXPECT_EQ(clipped("aéb", 2), "a…");
  EXPECT_EQ(markdown_text("all_reduce _x_ a|b"), R"(all_reduce \_x\_ a\|b)");
}

TEST(Summary, FitsGitHubHoweverMuchWasFound) {
  const std::string wide(5000, '@');  // the character that grows most
  rankdiff::Run run = run_with(300, {.title = wide, .symptom = wide, .build = "a"});
  run.findings.resize(600, {.title = wide, .build = "a", .known = "k"});
  run.findings.resize(900, {.kind = FindingKind::drift, .title = wide, .build = "a"});
  run.not_run = run.caveats = Strings(300, wide);
  for (int i = 0; i < 300; ++i) run.cells.push_back({{{.label = wide + std::to_string(i), .gates = true}}});
  const std::string summary = markdown_summary(run, {}, ".");
  EXPECT_LE(summary.size(), kLongestSummary);
  EXPECT_THAT(summary, testing::AllOf(HasSubstr("FAIL: 300 failures"), HasSubstr("more, in `index.html`")));
}

TEST(Annotations, StayWithinTenAndCountTheRest) {
  const Strings lines = split(annotations_of(run_with(25, {.title = "t", .build = "a"}), {}, "."), '\n');
  ASSERT_EQ(lines.size(), 11U);
  EXPECT_THAT(lines[9], HasSubstr("16 more"));
}

TEST(Annotations, PinAFindingOfTheScanToItsLine) {
  const Finding finding{.title = "t", .build = "a", .change = "removed", .locations = {{"./a,b.py", 3, 5}}};
  EXPECT_THAT(annotations_of(run_with(1, finding), {}, "."),
              testing::StartsWith("::error file=a%2Cb.py,line=3,col=5,title=rankdiff%3A t::"));
}

TEST(Junit, FollowsThePolicyAndShowsWorkLeftUndone) {
  rankdiff::Run run = run_with(2, {.title = "t", .build = "a", .known = "k"});
  EXPECT_THAT(junit_of(run, {}, "."), Not(testing::AnyOf(HasSubstr("<failure"), HasSubstr("<error"))));
  EXPECT_THAT(junit_of(run, {.strict = true}, "."),
              testing::AllOf(HasSubstr(R"(failures="2")"), HasSubstr("failure: t (2)")));
  run.not_run = {"no GPU"};
  EXPECT_THAT(junit_of(run, {}, "."), HasSubstr(R"(<error message="no GPU")"));
}

}  // namespace
}  // namespace rankdiff
