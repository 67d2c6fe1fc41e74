#include "harness/tools/explain/explain.h"

#include <gmock/gmock.h>

#include "cases/generate/search.h"
#include "cases/suites/catalog.h"

namespace rankdiff {
namespace {

using testing::HasSubstr;

std::string explained(const char* id) { return explanation(driver_named("torch"), parse_case(id), {}); }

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
  for (const Suite& suite : suites()) {
    const Space space = suite.space({2, 3, 4, 1});
    if (space.factors.empty() || !contains(driver_named("torch").suites, suite.name)) continue;
    for (int round = 0; round < 150; ++round) {
      const Case c(suite, sample(space, random).value().settings());
      if (c.has("shape") && element_count(c.shape()) > 10000) continue;
      EXPECT_THAT(explanation(driver_named("torch"), c, {}), HasSubstr("\nRules\n  ")) << c.id();
      EXPECT_THAT(script_for(driver_named("torch"), {c, suite.plan(c, {})}), HasSubstr("def case("))
          << c.id();
    }
  }
}

}  // namespace
}  // namespace rankdiff
