#include <gtest/gtest.h>

#include <set>

#include "cases/generate/pairwise.h"
#include "cases/suites/catalog.h"

namespace rankdiff {
namespace {

using Pair = std::array<std::size_t, 4>;

void note_pairs(const Space& space, const Picks& picks, std::set<Pair>& pairs) {
  for (std::size_t i = 0; i < space.factors.size(); ++i) {
    for (std::size_t j = i + 1; j < space.factors.size(); ++j) {
      if (are_paired(space.factors[i], space.factors[j]))
        pairs.insert({i, picks.values[i], j, picks.values[j]});
    }
  }
}

// c is only given when a is 2, and b=bad spoils a case.
Space toy_space() {
  Space space{{{"a", {"0", "1", "2"}},
               {"b", {"x", "y", "bad"}},
               factor_if("c", {"p", "q"}, [](const Picks& picks) { return picks["a"] == "2"; })}};
  space.factors[1].isolated = {"bad"};
  return space;
}

TEST(Space, ACrossingKeepsToConstraintsAndLeavesOtherFactorsPlain) {
  Strings points;
  cross(toy_space(), {"a=1|2", "c"}, [&](const Picks& picks) {
    points.push_back(to_string({"t", picks.settings()}));
  });
  EXPECT_EQ(points, (Strings{"t/a=1/b=x", "t/a=2/b=x", "t/a=2/b=x/c=p", "t/a=2/b=x/c=q"}));
}

TEST(Space, AnIsolatedValueDoesNotStandInForOtherPairs) {
  std::set<std::string> clean;
  cover_pairs(toy_space(), {}, [&](const Picks& picks) {
    if (picks["b"] != "bad") clean.insert(std::string(picks["a"]).append(picks["c"]));
  });
  EXPECT_EQ(clean, (std::set<std::string>{"0-", "1-", "2-", "2p", "2q"}));
}

TEST(Space, EachValueOfALoneFactorIsCovered) {
  Strings values;
  cover_pairs(Space{{{"a", {"0", "1", "2"}}}}, {},
              [&](const Picks& picks) { values.emplace_back(picks["a"]); });
  EXPECT_EQ(values, (Strings{"0", "1", "2"}));
}

TEST(Space, AFragileCombinationIsCoveredButStandsInForNothing) {
  Space space = toy_space();
  space.factors[1].isolated.clear();
  space.factors.push_back({"d", {"m", "n"}});
  space.fragile = {parse_condition("a=1 b=y")};
  Strings fragile;
  std::set<std::string> beside_y;
  cover_pairs(space, {}, [&](const Picks& picks) {
    if (picks["a"] == "1" && picks["b"] == "y") {
      fragile.push_back(to_string({"t", picks.settings()}));
    } else if (picks["b"] == "y") {
      beside_y.emplace(picks["d"]);
    }
  });
  EXPECT_EQ(fragile, Strings{"t/a=1/b=y/d=m"});
  EXPECT_EQ(beside_y, (std::set<std::string>{"m", "n"}));
}

// A factor that a crossing leaves out keeps its plainest value, which can rule out all of its points.
TEST(Space, NoCrossingOfSmokeIsEmpty) {
  for (const Suite& suite : suites()) {
    const Space space = suite.space({2, 3, 4, 1});
    for (const Crossing& crossing : space.smoke) {
      int points = 0;
      cross(space, crossing, [&](const Picks&) { ++points; });
      EXPECT_GT(points, 0) << suite.name << ": " << join(crossing, " ");
    }
  }
}

// Random points are an outside witness that a pair is possible.
TEST(Space, EverySuiteCoversEachPairThatSamplingFinds) {
  for (const Suite& suite : suites()) {
    const Space space = suite.space({2, 3, 4, 1});
    if (space.factors.empty()) continue;
    std::set<Pair> covered;
    cover_pairs(space, {}, [&](const Picks& picks) { note_pairs(space, picks, covered); });
    std::set<Pair> possible;
    Random random(1);
    const Space paired = without(space, space.unpaired);
    for (int i = 0; i < 1500; ++i) note_pairs(space, sample(paired, random).value(), possible);
    const bool has_few_values = contains({"names", "fsdp"}, suite.name);
    EXPECT_GT(possible.size(), has_few_values ? 400U : space.factors.size() > 7 ? 1000U : 150U) << suite.name;
    EXPECT_TRUE(std::ranges::includes(covered, possible)) << suite.name;
  }
}

TEST(Space, EachCollectiveFunctionMeetsEachType) {
  const Space space = suite_named("collective").space({2});
  std::map<std::string, std::set<std::string>> types;
  cover_pairs(space, {}, [&](const Picks& picks) {
    if (picks["op"] != "barrier")
      types[std::string(picks["op"]).append(picks["entry"])].emplace(picks["dtype"]);
  });
  EXPECT_GT(types.size(), 50U);
  for (const auto& [function, seen] : types) EXPECT_EQ(seen.size(), 15U) << function;
}

}  // namespace
}  // namespace rankdiff
