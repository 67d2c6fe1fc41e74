#include "harness/exec/search/guide.h"

#include <gtest/gtest.h>

#include <map>

namespace rankdiff {
namespace {

Result case_that_enters(const std::string& id, const Strings& places, const std::string& known = "") {
  Result result{.case_id = id, .known = known};
  result.entered = places;
  result.searched = true;
  return result;
}

TEST(SearchGuide, LeansTowardsChangedCodeAndAwayFromKnownDefects) {
  Guide guide({{"a"}}, {"a.py:+1"});
  guide.learn(0, case_that_enters("changed", {"a.py:+1"}));
  guide.learn(0, case_that_enters("plain", {"a.py:+2"}));
  guide.learn(0, case_that_enters("known", {"a.py:+3"}, "a_defect"));
  guide.learn(0, case_that_enters("nothing new", {}));
  Random random(1);
  std::map<std::string, int> uses;
  for (int i = 0; i < 1000; ++i) ++uses[guide.next_parent(0, random)];
  EXPECT_GT(uses["changed"], uses["plain"]);
  EXPECT_GT(uses["plain"], uses["known"]);
  EXPECT_GT(uses[""], 100);
  EXPECT_EQ(uses["nothing new"], 0);
}

TEST(SearchGuide, GivesASlowParentNoMoreTimeThanAQuickOne) {
  Guide guide({{"a"}}, {});
  guide.learn(0, case_that_enters("slow", {"a.py:+1"}));
  guide.learn(0, case_that_enters("quick", {"a.py:+2"}));
  Random random(1);
  std::map<std::string, int> uses;
  for (int i = 0; i < 1000; ++i) {
    const std::string parent = guide.next_parent(0, random);
    ++uses[parent];
    guide.charge(0, parent, parent == "slow" ? 10 : 0.01);
  }
  EXPECT_GT(uses["quick"], 8 * uses["slow"]);
  EXPECT_GT(uses["slow"], 0);
}

TEST(SearchGuide, SpendsMoreWhereItFindsNewCodeAndEndsWhenNothingIsLeft) {
  Guide guide({{"a", 2}, {"a", 3}}, {});
  Random random(1);
  std::array<int, 2> stretches = {};
  for (int i = 0; i < 300; ++i) {
    const std::size_t area = guide.next_area(random).value_or(0);
    ++stretches.at(area);
    if (area == 1) guide.learn(1, case_that_enters("c", {"a.py:+1"}));
  }
  EXPECT_GT(stretches[1], 3 * stretches[0]);
  EXPECT_GT(stretches[0], 0);
  guide.give_up(1);
  EXPECT_EQ(guide.next_area(random), 0U);
  guide.give_up(0);
  EXPECT_FALSE(guide.next_area(random));
}

}  // namespace
}  // namespace rankdiff
