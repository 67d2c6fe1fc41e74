#include "cases/known/defects.h"

#include <gmock/gmock.h>

#include <filesystem>

#include "cases/catalog.h"
#include "cases/model/testing.h"

namespace rankdiff {
namespace {

constexpr const char* kEntry = R"([[defect]]
id = "example"
title = "An example"
reason = "None."
when = ["op=broadcast", "op=reduce root!=0"]
since = "2.13"
fixed = "2.14.1"
statuses = ["error"]
symptoms = ["KeyError"]
)";

bool explains(const char* id, Status status, const char* symptom, const char* version) {
  return explain_failure(parse_known_defects(kEntry, "x"), {.status = status, .symptom = symptom},
                         parse_case(id).traits(), release_of(version)) != nullptr;
}

TEST(KnownDefect, NeedsItsConditionItsReleasesAndItsSignature) {
  EXPECT_TRUE(explains("collective/op=broadcast", Status::error, "KeyError: N", "2.13.0"));
  EXPECT_TRUE(explains("collective/op=reduce/root=1", Status::error, "KeyError: N", "2.14.0+cpu"));
  EXPECT_FALSE(explains("collective/op=reduce", Status::error, "KeyError: N", "2.13.0"));
  EXPECT_FALSE(explains("collective/op=broadcast", Status::crash, "KeyError: N", "2.13.0"));
  EXPECT_FALSE(explains("collective/op=broadcast", Status::error, "TypeError", "2.13.0"));
  EXPECT_FALSE(explains("collective/op=broadcast", Status::error, "KeyError: N", "2.12.1"));
  EXPECT_FALSE(explains("collective/op=broadcast", Status::error, "KeyError: N", "2.14.1"));
}

TEST(KnownDefect, ABadEntryIsNamedWithItsLine) {
  EXPECT_EQ(complaint_of([] { parse_known_defects(std::string("\n") + kEntry + "lnk = 'x'\n", "own.toml"); }),
            "own.toml:2: unknown key 'lnk'; did you mean 'link'?");
}

TEST(KnownDefect, EachShippedOneHasAScriptAndUsesRealTraits) {
  Traits every = {{"backend", ""}};
  for (const Suite& suite : suites()) every.merge(parse_case(suite.name).traits());
  ASSERT_FALSE(shipped_defects().empty());
  for (const KnownDefect& defect : shipped_defects()) {
    EXPECT_TRUE(
        std::filesystem::exists(RANKDIFF_SOURCE_DIR "/harness/drivers/torch/defects/" + defect.id + ".py"))
        << defect.id;
    for (const Condition& condition : defect.when) {
      for (const Clause& clause : condition)
        EXPECT_TRUE(every.contains(clause.key)) << defect.id << ": " << clause.key;
    }
  }
}

}  // namespace
}  // namespace rankdiff
