#include "cases/generate/selection.h"

#include <gmock/gmock.h>

#include <set>

#include "cases/generate/smoke_choice.h"
#include "cases/model/testing.h"
#include "cases/suites/catalog.h"

namespace rankdiff {
namespace {

using testing::HasSubstr;
using Ids = std::multiset<std::string>;

Ids ids_of(const Request& request) {
  const Selection selection(request);
  Ids ids;
  std::size_t promised = 0;
  for (const auto& [world, count] : selection.counts()) {
    selection.for_each(world, [&](const Case& c) { ids.insert(c.id()); });
    promised += count;
  }
  EXPECT_EQ(ids.size(), promised);
  return ids;
}

TEST(Selection, TiersAreLargeEnoughAndNest) {
  const Ids smoke = ids_of({});
  const Ids nightly = ids_of({.tier = Tier::nightly});
  EXPECT_GE(smoke.size(), 2000U);
  EXPECT_GE(nightly.size(), 50000U);
  EXPECT_TRUE(std::ranges::includes(nightly, smoke));
}

TEST(Selection, FullHoldsNightlyAndRepeatsNothing) {
  const Ids full = ids_of({.selectors = {"distribute"}, .tier = Tier::full, .worlds = {2, 5}});
  const Ids nightly = ids_of({.selectors = {"distribute"}, .tier = Tier::nightly, .worlds = {2, 5}});
  EXPECT_GT(full.size(), nightly.size());
  EXPECT_TRUE(std::ranges::includes(full, nightly));
  EXPECT_EQ(std::ranges::adjacent_find(full), full.end());
}

TEST(Selection, WhatSmokeLeavesOutIsInNightlyAndUnderASelectorWithAKey) {
  const auto left_out = [](const Request& request) {
    return std::ranges::count_if(ids_of(request), [](const auto& id) { return is_left_to_nightly(id); });
  };
  EXPECT_EQ(left_out({.worlds = {2}}), 0);
  EXPECT_EQ(left_out({.selectors = {"collective"}, .worlds = {2}}), 0);
  const auto by_key = left_out({.selectors = {"collective/world=2"}});
  EXPECT_GT(by_key, 0);
  EXPECT_EQ(left_out({.selectors = {"collective"}, .tier = Tier::nightly, .worlds = {2}}), by_key);
}

TEST(Selection, ASelectorMatchesDefaults) {
  const Ids ids = ids_of({.selectors = {"distribute/dtype=f32/mesh=2"}});
  EXPECT_FALSE(ids.empty());
  EXPECT_THAT(ids, testing::Each(testing::AllOf(HasSubstr("/mesh=2/"), testing::Not(HasSubstr("dtype")))));
}

TEST(Selection, ASelectorBringsInItsWorldSizeForItselfOnly) {
  Ids apart = ids_of({.selectors = {"collective/world=6"}});
  apart.merge(ids_of({.selectors = {"distribute"}}));
  EXPECT_EQ(ids_of({.selectors = {"collective/world=6", "distribute"}}), apart);
}

TEST(Selection, ShardsPartitionTheCases) {
  Ids together;
  for (const std::uint64_t index : {1, 2, 3})
    together.merge(ids_of({.selectors = {"distribute"}, .share = {index, 3}}));
  EXPECT_EQ(together, ids_of({.selectors = {"distribute"}}));
  for (const char* bad : {"0/2", "3/2", "1", "a/b"}) EXPECT_THROW(parse_share(bad), UsageError);
}

TEST(Selection, TheCasesOfAWorldSizeDoNotDependOnTheOthers) {
  PairCovers none;
  for (const Suite& suite : suites()) none[suite.name] = "";
  for (Request request :
       std::vector<Request>{{.seed = 3, .share = {2, 3}, .pair_covers = none},
                            {.selectors = {"distribute"}, .tier = Tier::nightly, .seed = 3},
                            {.selectors = {"distribute/shape=7"}, .tier = Tier::full, .pair_covers = none}}) {
    Ids apart;
    for (const int world : {1, 2, 5}) {
      request.worlds = {world};
      Ids own = ids_of(request);
      EXPECT_FALSE(own.empty());
      apart.merge(own);
    }
    request.worlds = {1, 2, 5};
    EXPECT_TRUE(ids_of(request) == apart) << name_of(request.tier);
  }
  EXPECT_THAT(
      ids_of({.selectors = {"collective"}, .tier = Tier::nightly, .worlds = {1}, .pair_covers = none}),
      testing::Contains("collective/world=1/op=all_reduce/shape=4"));
}

TEST(Selection, ASeedAddsTheSameCasesEachTime) {
  const Ids plain = ids_of({.selectors = {"distribute"}});
  const Ids seeded = ids_of({.selectors = {"distribute"}, .seed = 7});
  EXPECT_GT(seeded.size(), plain.size());
  EXPECT_TRUE(std::ranges::includes(seeded, plain));
  EXPECT_EQ(seeded, ids_of({.selectors = {"distribute"}, .seed = 7}));
  EXPECT_NE(seeded, ids_of({.selectors = {"distribute"}, .seed = 8}));
}

TEST(Selection, NamedCasesRunAloneAndOnce) {
  EXPECT_EQ(ids_of({.cases = {"collective/world=16", "collective/op=all_reduce/world=16"}}),
            Ids{"collective/world=16/op=all_reduce/shape=4"});
}

TEST(Selection, NothingThatWasAskedForIsDroppedQuietly) {
  EXPECT_THAT(complaint_of([] {
                ids_of({.selectors = {"distribute", "distribute/shape=99"}});
              }),
              HasSubstr("'distribute/shape=99' matches no case"));
  EXPECT_THAT(complaint_of([] { ids_of({.cases = {"collective/world=3"}, .worlds = {2}}); }),
              HasSubstr("needs world size 3"));
}

TEST(Selection, BlamesTheDriverOnlyForCasesThatItLeavesOut) {
  const auto complaint_about = [](const std::string& selector) {
    const Coverage driver{"some", {"cast", "collective"}, [](const Case& c) { return c.world() != 3; }};
    return complaint_of([&] {
      ids_of({.selectors = {"collective", selector}, .worlds = {2, 3}, .drivers = {driver}});
    });
  };
  EXPECT_THAT(complaint_about("collective/world=3"), HasSubstr("--driver some runs only parts of"));
  EXPECT_THAT(complaint_about("distribute"), HasSubstr("--driver some runs only parts of"));
  EXPECT_THAT(complaint_about("cast"), HasSubstr("at the selected world sizes; try a larger tier"));
}

TEST(Share, IsBalancedAndItsPartsAreAPartitionOfIt) {
  const Share share{2, 3};
  std::array<int, 4> sizes{};
  for (int i = 0; i < 12'000; ++i) {
    const std::string id = "collective/seed=" + std::to_string(i);
    int holders = 0;
    for (std::size_t part = 0; part < sizes.size(); ++part) {
      holders += share.cut(part, sizes.size()).holds(id) ? 1 : 0;
      sizes.at(part) += share.cut(part, sizes.size()).holds(id) ? 1 : 0;
    }
    ASSERT_EQ(holders, share.holds(id) ? 1 : 0);
  }
  for (const int size : sizes) EXPECT_NEAR(size, 1000, 100);
}

TEST(Selection, StoredPairsGiveTheSameTierAsASearch) {
  const std::string cover = pair_cover_of(suite_named("distribute"));
  const Ids searched = ids_of({.selectors = {"distribute"}});
  EXPECT_EQ(ids_of({.selectors = {"distribute"}, .pair_covers = {{"distribute", cover}}}), searched);
  EXPECT_LT(ids_of({.selectors = {"distribute"}, .pair_covers = {{"distribute", ""}}}).size(),
            searched.size());
}

TEST(Selection, AWideWorldGetsOnlyCasesWithinEachSuitesLimits) {
  EXPECT_FALSE(ids_of({.selectors = {"nccl"}, .tier = Tier::nightly, .worlds = {64}, .seed = 1}).empty());
  EXPECT_THAT(ids_of({.selectors = {"names"}, .worlds = {2, 512}}), testing::Each(HasSubstr("world=2")));
  EXPECT_THAT(complaint_of([] { parse_case("collective/world=16/op=all_gather/shape=8192x8192"); }),
              HasSubstr("pairs of ranks"));
}

}  // namespace
}  // namespace rankdiff
