#include "cases/shrink/neighbours.h"

#include <gmock/gmock.h>

#include "cases/generate/search.h"
#include "cases/suites/catalog.h"

namespace rankdiff {
namespace {

using testing::Contains;

Strings neighbours_of(const char* id) {
  Strings ids;
  for (const Case& c : simpler_neighbours(parse_case(id))) ids.push_back(c.id());
  return ids;
}

TEST(Neighbours, DropAMeshDimensionFromEveryKey) {
  EXPECT_THAT(neighbours_of("redistribute/mesh=2x3/from=Psum,S0/to=R,S1/order=1/incoming=S0,Pmax"),
              Contains("redistribute/mesh=3/shape=4x4/from=S0/to=S1/order=1/incoming=Pmax"));
}

TEST(Neighbours, RenumberWhatNamesADimension) {
  EXPECT_THAT(neighbours_of("redistribute/shape=2x3x5/from=S2/to=S-2"),
              Contains("redistribute/mesh=2/shape=3x5/from=S1/to=S-2"));
  EXPECT_THAT(neighbours_of("collective/op=all_gather_tensor/shape=2x3x5/dim=-3"),
              Contains("collective/world=2/op=all_gather_tensor/shape=2x3/dim=-2"));
}

TEST(Neighbours, IncludeTheCallsThatACaseIsMadeOf) {
  EXPECT_THAT(neighbours_of("local_map/from=R/grad=Psum/order=1"),
              Contains("to_local/mesh=2/shape=4x4/from=R/grad=Psum/order=1"));
  EXPECT_THAT(neighbours_of("redistribute/from=Pmax"),
              Contains("collective/world=2/op=all_reduce/reduce=max/shape=4x4/entry=functional"));
}

TEST(Neighbours, TakeCompilationAwayOrAlong) {
  EXPECT_THAT(neighbours_of("local_map/from=S0/to=R/compile=inductor/dynamic=1/warmup=shape"),
              testing::IsSupersetOf(
                  {"local_map/mesh=2/shape=4x4/from=S0/to=R",
                   "local_map/mesh=2/shape=4x4/from=S0/to=R/compile=aot_eager/dynamic=1/warmup=shape",
                   "redistribute/mesh=2/shape=4x4/from=S0/to=R",
                   "redistribute/mesh=2/shape=4x4/from=S0/to=R/compile=inductor/dynamic=1/warmup=shape"}));
}

TEST(Neighbours, LeadFromAnyCaseToTwoRanksAndAtMostFourElements) {
  Random random(1);
  for (const Suite& suite : suites()) {
    const Space space = suite.space({2, 3, 4, 1});
    if (space.factors.empty()) continue;
    for (int round = 0; round < 12; ++round) {
      Case c(suite, sample(space, random).value().settings());
      int steps = 0;
      for (std::vector<Case> next; !(next = simpler_neighbours(c)).empty();
           c = next[random.below(std::ssize(next))])
        ASSERT_LT(++steps, 200) << c.id();
      EXPECT_EQ(c.world(), Case(suite, {}).world()) << c.id();
      EXPECT_LE(c.elements(), 4) << c.id();
    }
  }
}

TEST(Neighbours, PlainValuesOfALargeTensorRepeat) {
  const Case c = with_plain_values(parse_case("collective/shape=100/seed=3")).value();
  EXPECT_EQ(c.id(), "collective/world=2/op=all_reduce/shape=100/values=repeating");
  const std::vector<Bits> elements = read(c.suite().plan(c, {}).buffers[0][0].view).value().elements;
  EXPECT_TRUE(std::equal(elements.begin() + 13, elements.end(), elements.begin()));
  EXPECT_FALSE(std::equal(elements.begin() + 1, elements.end(), elements.begin()));
}

}  // namespace
}  // namespace rankdiff
