#include <gtest/gtest.h>

#include "cases/model/condition.h"
#include "cases/model/key_roles.h"
#include "cases/model/likeness.h"
#include "cases/model/result.h"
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
  const KeyRoles roles{{{"world", Role::ranks}, {"mesh", Role::ranks}, {"shape", Role::shape}}};
  const auto size = [&](const char* id) { return roles.size_of(parse_case_id(id)); };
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

TEST(Condition, BoundsNumbersAndPrintsAsItIsRead) {
  const char* text = "world>=3 elements<=4 op=a|b layout!=strided";
  EXPECT_EQ(to_string(parse_condition(text)), text);
  EXPECT_TRUE(holds(parse_condition("world>=3"), {{"world", "12"}}));
  EXPECT_FALSE(holds(parse_condition("world<=3"), {{"world", "12"}}));
  EXPECT_FALSE(holds(parse_condition("source<=3"), {{"source", "none"}}));
  EXPECT_THROW(parse_condition("world>=many"), UsageError);
}

TEST(Version, SortsPreReleasesBeforeTheirRelease) {
  const Strings sorted = {"2.9.1",     "2.13.0.dev9", "2.13.0.dev10+cpu", "2.13.0a0+git1",
                          "2.13.0rc2", "2.13.0",      "2.13.0.post1"};
  for (std::size_t i = 1; i < sorted.size(); ++i)
    EXPECT_LT(order_of_version(sorted[i - 1]), order_of_version(sorted[i])) << sorted[i];
}

TEST(Result, AFamilyLeavesOutTheTypeAndTheTensor) {
  const auto family = [](Status status, const char* symptom) {
    return family_of({.status = status, .symptom = symptom});
  };
  EXPECT_EQ(family(Status::error, "E: no torch.bfloat16 or 'Half'"),
            family(Status::error, "E: no torch.int8 or 'Long'"));
  EXPECT_NE(family(Status::error, "E: no internal a"), family(Status::error, "E: no integral a"));
  EXPECT_EQ(family(Status::mismatch, "wrong values in output"),
            family(Status::mismatch, "wrong shape in input_grad"));
  EXPECT_NE(family(Status::mismatch, "wrong values in output"),
            family(Status::mismatch, "write outside input"));
}

}  // namespace
}  // namespace rankdiff
