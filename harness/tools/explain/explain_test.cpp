#include "harness/tools/explain/explain.h"

#include <gmock/gmock.h>

#include "cases/generate/search.h"
#include "cases/suites/catalog.h"
#include "harness/drivers/driver.h"

namespace rankdiff {
namespace {

using testing::HasSubstr;

std::string explained(const char* id) {
  const Case c = parse_case(id);
  return explanation(c, c.suite().plan(c, {}), "");
}

TEST(Explain, DrawsWhoHoldsWhatAndCitesTheRule) {
  const std::string text = explained("redistribute/mesh=2/shape=3/from=S0/to=R/values=small");
  EXPECT_THAT(text, HasSubstr("Before\n  input   f32 3 as S0\n    held by  | 0 | 0 | 1 |\n    rank 0   [0:2] "
                              " [1, 2]\n    rank 1   [2:3]  [3]\n"));
  EXPECT_THAT(text, HasSubstr("    held by  | 0,1 | 0,1 | 0,1 |\n    logical  [1, 2, 3]\n"));
  EXPECT_THAT(text, HasSubstr("R1   `redistribute` keeps the logical value"));
}

TEST(Explain, SaysWhenACallMustOrMayBeRefused) {
  EXPECT_THAT(explained("collective/op=broadcast/invalid=root"), HasSubstr("The call must raise (C11"));
  EXPECT_THAT(explained("collective/dtype=i16"), HasSubstr("The call may raise instead (B1"));
}

TEST(Explain, EveryCaseHasAnExplanationWithARuleAndAScript) {
  Random random(1);
  std::vector<ScriptRequest> requests;
  for (const Suite& suite : suites()) {
    const Space space = suite.space({2, 3, 4, 1});
    if (space.factors.empty() || !contains(driver_named("torch").suites, suite.name)) continue;
    for (int round = 0; round < 60; ++round) {
      const Case c(suite, sample(space, random).value().settings());
      if (c.has("shape") && element_count(c.shape()) > 10000) continue;
      const Plan plan = suite.plan(c, {});
      EXPECT_THAT(explanation(c, plan, ""), HasSubstr("\nRules\n  ")) << c.id();
      if (round < 4) requests.push_back({.c = c, .plan = plan, .only_the_call = round == 0});
    }
  }
  const std::vector<Script> scripts = scripts_for(driver_named("torch"), requests);
  for (std::size_t i = 0; i < requests.size(); ++i) {
    EXPECT_EQ(scripts.at(i).problem, "") << requests[i].c.id();
    EXPECT_EQ(mentions(scripts[i].text, "def run("), !requests[i].only_the_call) << requests[i].c.id();
  }
}

}  // namespace
}  // namespace rankdiff
