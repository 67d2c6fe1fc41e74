#include <gtest/gtest.h>

#include "cases/model/case_id.h"
#include "cases/model/condition.h"
#include "cases/model/testing.h"
#include "cases/model/version.h"

namespace rankdiff {
namespace {

TEST(CaseId, NamesWhatIsMalformed) {
  EXPECT_EQ(complaint_of([] { parse_case_id("collective/op"); }), "'op' is not of the form key=value");
  EXPECT_EQ(complaint_of([] { parse_case_id("collective/op=a/op=b"); }), "'op' is given twice");
  EXPECT_THROW(parse_case_id("op=all_reduce"), UsageError);
  EXPECT_THROW(parse_case_id(""), UsageError);
}

TEST(CaseId, PlainAndSmallCasesComeFirst) {
  const auto size = [](const char* id) { return size_of(parse_case_id(id)); };
  EXPECT_LT(size("c/world=4/shape=9x9"), size("c/world=2/shape=1/async=1"));
  EXPECT_LT(size("c/mesh=3/shape=9x9"), size("c/mesh=2x2/shape=1"));
  EXPECT_LT(size("c/world=2/shape=2"), size("c/world=2/shape=0"));
}

TEST(Condition, NeedsEveryClauseAndEveryKey) {
  const Condition condition = parse_condition("op=a|b  layout!=contiguous");
  EXPECT_TRUE(holds(condition, {{"op", "b"}, {"layout", "strided"}}));
  EXPECT_FALSE(holds(condition, {{"op", "b"}, {"layout", "contiguous"}}));
  EXPECT_FALSE(holds(condition, {{"op", "b"}}));
  EXPECT_THROW(parse_condition(" "), UsageError);
  EXPECT_THROW(parse_condition("op=a|"), UsageError);
}

TEST(Version, ComparesAsNumbersAndIgnoresSuffixes) {
  EXPECT_LT(release_of("2.9.1"), release_of("2.13.0"));
  for (const char* version : {"2.13", "2.13.0+cpu", "2.13.0a0+git12", "2.13.0.dev20260601"})
    EXPECT_EQ(release_of(version), (Release{2, 13, 0}));
}

TEST(Text, HintsAtANearWordOrListsAll) {
  EXPECT_EQ(hint("backend", {"backends", "tier"}), "did you mean 'backends'?");
  EXPECT_EQ(hint("colour", {"backends", "tier"}), "use one of backends, tier");
}

TEST(Text, KeepsForeignTextOnOneLine) {
  EXPECT_EQ(one_line("a\nb\x1b[0m"), "a\\x0ab\\x1b[0m");
  EXPECT_EQ(last_line("first\n  second \r\n\n"), "second");
  EXPECT_EQ(last_line("\n"), "");
}

TEST(Text, HashesAsFnv1aIsPublished) { EXPECT_EQ(stable_hash("foobar"), 0x85944171f73967e8U); }

}  // namespace
}  // namespace rankdiff
