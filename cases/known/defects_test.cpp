#include <gmock/gmock.h>

#include <filesystem>

#include "cases/known/audit.h"
#include "cases/known/entries.h"
#include "cases/model/testing.h"
#include "cases/suites/catalog.h"

namespace rankdiff {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr const char* kEntry = R"([[defect]]
id = "example"
reason = "None."
when = ["op=broadcast", "op=reduce root!=0"]
since = "2.13"
fixed = "2.14.1"
statuses = ["error", "mismatch"]
symptoms = ["KeyError", "wrong values in *ranks permuted", { text = "wrong shape", when = "world>=3" }]
)";

DefectList loaded(const std::string& toml, bool waives = false) {
  return load_defects({{"own.toml", toml, waives}}, "2027-01-31");
}

bool explains(const char* id, const Result& result, const char* version = "2.13.0") {
  return explain_failure({loaded(kEntry).defects[0]}, result, parse_case(id).traits(),
                         {.version = version}) != nullptr;
}

TEST(KnownDefect, NeedsItsConditionItsReleasesAndItsSignature) {
  const Result raised{.status = Status::error, .symptom = "KeyError: N"};
  EXPECT_TRUE(explains("collective/op=broadcast", raised));
  EXPECT_TRUE(explains("collective/op=reduce/root=1", raised, "2.14.0+cpu"));
  EXPECT_FALSE(explains("collective/op=reduce", raised));
  EXPECT_FALSE(explains("collective/op=broadcast", {.status = Status::crash, .symptom = "KeyError: N"}));
  EXPECT_FALSE(explains("collective/op=broadcast", {.status = Status::error, .symptom = "TypeError"}));
  EXPECT_FALSE(explains("collective/op=broadcast", raised, "2.12.1"));
  EXPECT_FALSE(explains("collective/op=broadcast", raised, "2.14.1"));
}

TEST(KnownDefect, MustExplainEverySignOfAMismatch) {
  const auto with = [](const Strings& signs) { return Result{.status = Status::mismatch, .signs = signs}; };
  const std::string permuted = "wrong values in inputs: ranks permuted";
  EXPECT_TRUE(explains("collective/op=broadcast", with({permuted})));
  EXPECT_FALSE(explains("collective/op=broadcast", with({"wrong values in inputs"})));
  EXPECT_FALSE(explains("collective/op=broadcast", with({permuted, "write outside inputs"})));
  EXPECT_FALSE(explains("collective/op=broadcast", with({"wrong shape in inputs"})));
  EXPECT_TRUE(explains("collective/op=broadcast/world=3", with({permuted, "wrong shape in inputs"})));
}

TEST(KnownDefect, ACrashOfPaddleOnATypeIsKnownOnlyByItsMessage) {
  const Cell cell{.build = {.version = "3.3.1"}, .driver = "paddle", .backend = "gloo"};
  const auto is_known = [&](const char* detail) {
    return explain_failure(
               shipped_defects(),
               {.status = Status::crash, .symptom = "a rank was killed by SIGSEGV", .detail = detail},
               cell.with_traits(parse_case("collective/dtype=i16").traits()), cell.build) != nullptr;
  };
  EXPECT_TRUE(is_known("gloo_comm_context.cc:101] Error: Unknown DataType.\nFatal Python error"));
  EXPECT_FALSE(is_known("Fatal Python error"));
}

TEST(KnownDefect, HoldsOnlyInTheSuitesThatItNames) {
  const KnownDefect defect = loaded(std::string(kEntry) + "suites = 'collective'").defects[0];
  EXPECT_TRUE(defect.covers(parse_case("collective/op=broadcast").traits()));
  EXPECT_FALSE(defect.covers(parse_case("nccl/op=broadcast").traits()));
  for (const KnownDefect& shipped : shipped_defects())
    EXPECT_THAT(shipped.suites, testing::Not(IsEmpty())) << shipped.id;
}

TEST(KnownDefect, IsReadAsPeopleTypeIt) {
  const KnownDefect defect = loaded(R"([[defect]]
id = "a"
reason = "b"
symptoms = "c"
statuses = "MISMATCH, Error"
drivers = "Torch"
sparse = "True"
since = "v2.13.0"
when = """OP == all_reduce | reduce and world >= 2,
          from=S0,R dtype != BF16"""
)")
                                 .defects[0];
  EXPECT_THAT(defect.statuses, ElementsAre(Status::mismatch, Status::error));
  EXPECT_THAT(defect.drivers, ElementsAre("torch"));
  EXPECT_TRUE(defect.sparse);
  EXPECT_FALSE(defect.affects({.version = "2.12.1"}));
  EXPECT_EQ(to_string(defect.when[0]), "op=all_reduce|reduce world>=2 from=S0,R dtype!=bf16");
}

TEST(KnownDefect, ABadEntryIsNamedWithItsLine) {
  const auto complaint = [](const std::string& toml) { return complaint_of([&] { loaded(toml); }); };
  EXPECT_EQ(complaint(std::string("\n") + kEntry + "lnk = 'x'\n"),
            "own.toml:2: unknown key 'lnk'; did you mean 'link'?");
  EXPECT_THAT(complaint(std::string(kEntry) + kEntry),
              HasSubstr("own.toml:9: another entry already has the id"));
  EXPECT_THAT(complaint(std::string(kEntry) + "expires = 'soon'"), HasSubstr("'expires' must be a date"));
  EXPECT_THAT(complaint("[[defect]]\nid = 'a'\nreason = 'b'\nwhen = 'dtyp=f32'"),
              HasSubstr("did you mean 'dtype'?"));
  EXPECT_THAT(complaint("[[defect]]\nid = 'a'\nreason = 'b'\nwhen = 'dtype=f32'"),
              HasSubstr("the entry needs 'statuses'"));
}

TEST(KnownDefect, CountsUntilTheEndOfItsLastDay) {
  EXPECT_EQ(loaded(std::string(kEntry) + "expires = 2027-01-31").defects[0].id, "example");
  const DefectList late = loaded(std::string(kEntry) + "expires = '2027-01-30'");
  EXPECT_EQ(late.defects.size(), shipped_defects().size());
  EXPECT_THAT(late.notes, ElementsAre(HasSubstr("expired on 2027-01-30")));
}

TEST(KnownDefect, AWaiverMayNameAShippedOne) {
  const std::vector<KnownDefect> defects = loaded("[[defect]]\nid = 'bool_sum'", true).defects;
  EXPECT_EQ(defects.size(), shipped_defects().size());
  for (const KnownDefect& defect : defects) EXPECT_EQ(defect.waives, defect.id == "bool_sum");
  EXPECT_THAT(complaint_of([] { loaded("[[defect]]\nid = 'bool_sun'", true); }),
              HasSubstr("did you mean 'bool_sum'?"));
}

TEST(KnownDefect, AStaleOrOverBroadEntryIsReported) {
  const std::vector<KnownDefect> defects = {loaded(kEntry).defects[0]};
  const auto notes = [&](int explained, int passed, const char* version = "2.13.0") {
    Audit audit(defects, {.version = version});
    const Traits traits = parse_case("collective/op=broadcast").traits();
    for (int i = 0; i < explained; ++i) audit.count({.status = Status::error, .known = "example"}, traits);
    for (int i = 0; i < passed; ++i) audit.count({.status = Status::pass}, traits);
    return audit.notes("b");
  };
  EXPECT_THAT(notes(0, 1), ElementsAre(HasSubstr("example in own.toml is stale on b")));
  EXPECT_THAT(notes(2, 30),
              ElementsAre(HasSubstr("over-broad on b: it explains 2 failures, and covers 30 passing cases")));
  EXPECT_THAT(notes(5, 5), IsEmpty());
  EXPECT_THAT(notes(0, 0), IsEmpty());
  EXPECT_THAT(notes(0, 9, "2.15.0"), IsEmpty());
}

TEST(KnownDefect, AThinnedRunCallsNoShippedEntryOverBroad) {
  Audit audit(shipped_defects(), {.version = "2.14.1"});
  Traits traits = parse_case("collective/op=all_reduce/layout=strided").traits();
  traits["backend"] = "gloo";
  audit.count({.status = Status::mismatch, .known = "in_place_ignores_strides"}, traits);
  for (int i = 0; i < 30; ++i) audit.count({.status = Status::pass}, traits);
  const auto is_named = testing::Contains(HasSubstr("in_place_ignores_strides is over-broad"));
  EXPECT_THAT(audit.notes("b"), is_named);
  EXPECT_THAT(audit.notes("b", true), testing::Not(is_named));
}

TEST(KnownDefect, EachShippedOneHasAScriptAndCoversItsExample) {
  ASSERT_FALSE(shipped_defects().empty());
  for (const KnownDefect& defect : shipped_defects()) {
    const std::string framework = defect.drivers.at(0) == "libtorch" ? "torch" : defect.drivers[0];
    EXPECT_TRUE(std::filesystem::exists(RANKDIFF_SOURCE_DIR "/harness/drivers/" + framework + "/defects/" +
                                        defect.id + ".py"))
        << defect.id;
    Traits traits = parse_case(defect.example).traits();
    traits["backend"] = "gloo";
    EXPECT_TRUE(defect.covers(traits)) << defect.id;
  }
}

TEST(KnownDefect, AWaiverEndsWithTheEntryThatItNames) {
  const DefectList list = load_defects({{"known.toml", std::string(kEntry) + "expires = 2020-01-01"},
                                        {"waive.toml", "[[defect]]\nid = 'example'", true}},
                                       "2027-01-31");
  EXPECT_EQ(list.defects.size(), shipped_defects().size());
  EXPECT_EQ(list.notes.size(), 1U);
}

TEST(KnownDefect, OneInTorchaoGoesByTorchaosVersion) {
  const KnownDefect defect = loaded(std::string(kEntry) + "package = 'torchao'").defects[0];
  EXPECT_TRUE(defect.affects({.version = "9.0", .packages = {{"torchao", "2.13.0"}}}));
  EXPECT_FALSE(defect.affects({.version = "2.13.0"}));
  EXPECT_THAT(complaint_of([] { loaded(std::string(kEntry) + "package = 'torch'"); }),
              HasSubstr("leave it out"));
}

TEST(KnownDefect, OneThatExplainsOnlyALaterSignStillCounts) {
  std::vector<KnownDefect> defects(2, loaded(kEntry).defects[0]);
  defects[0].waives = true;
  defects[1].id = "second";
  defects[1].signatures = {{"write outside"}};
  const Traits traits = parse_case("collective/op=broadcast").traits();
  const Build build{.version = "2.13.0"};
  const Result both{.status = Status::mismatch,
                    .known = "example",
                    .signs = {"wrong values in inputs: ranks permuted", "write outside inputs"}};
  EXPECT_EQ(explain_failure(defects, both, traits, build)->id, "second") << "the waiver must not cover it";
  Audit audit(defects, build);
  audit.count(both, traits);
  audit.count({.status = Status::pass}, traits);
  EXPECT_THAT(audit.notes("b"), IsEmpty());
}

TEST(KnownDefect, TakesValuesAsIdsDoAndNotesThoseThatNoCaseHas) {
  const DefectList list = loaded(
      "[[defect]]\nid = 'a'\nreason = 'b'\nstatuses = 'error'\nsymptoms = 'c'\n"
      "when = 'dtype=bfloat16 op=all_reduce|allreduce elements>=1 suite=collective'");
  EXPECT_EQ(to_string(list.defects[0].when[0][0]), "dtype=bf16");
  EXPECT_THAT(list.notes, ElementsAre("the entry a in own.toml names op=allreduce, which no case has"));
}

}  // namespace
}  // namespace rankdiff
