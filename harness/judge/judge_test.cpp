#include "harness/judge/judge.h"

#include <gmock/gmock.h>

#include "cases/generate/search.h"
#include "cases/model/error.h"
#include "cases/suites/catalog.h"
#include "harness/drivers/driver.h"
#include "harness/judge/symptom.h"
#include "reference/numbers/testing.h"

namespace rankdiff {
namespace {

using testing::HasSubstr;

Value plain(const Tensor& tensor, Layout layout = Layout::contiguous) { return {lay_out(tensor, layout, 0)}; }

Reply holding(Value value) { return {Outcome::returned, {{"output", std::move(value)}}}; }

Reply holding(const Indices& local, const std::string& placements) {
  Value value = plain(numbers(local));
  value.global = {DType::f32, {2}, {1}, placements};
  return holding(value);
}

Reply raising(const std::string& cause) { return {Outcome::refused, {}, cause, "Traceback\n" + cause}; }

// Two ranks must hold the logical value [3, 4].
Plan logical_plan(const Placement& placement, bool open = false) {
  return {{{}, {}},
          {},
          {{"output", "R1", LogicalCheck{ascending_mesh({2}), {placement}, {open}, {{numbers({3, 4})}}}}}};
}

Plan local_plan(const Expected& expected) { return {{{}}, {}, {{"output", "C1", LocalCheck{0, expected}}}}; }

std::string symptom(const Plan& plan, const std::vector<Reply>& replies) {
  return judge(plan, replies).result.symptom;
}
Status status(const Plan& plan, const std::vector<Reply>& replies) {
  return judge(plan, replies).result.status;
}

TEST(Judge, NamesTheFirstWrongElement) {
  const Result result = judge(logical_plan(Shard{0}), {holding({3}, "S0"), holding({5}, "S0")}).result;
  EXPECT_EQ(result.status, Status::mismatch);
  EXPECT_EQ(result.digest, "");
  EXPECT_THAT(result.detail, HasSubstr("R1: output on rank 1 has 5 (0x40a00000) at [0], not 4 (0x40800000)"));
}

TEST(Judge, ChecksPlacementsShapesAndTypes) {
  EXPECT_EQ(symptom(logical_plan(Shard{0}), {holding({3, 4}, "R"), holding({3, 4}, "R")}),
            "wrong placements in output");
  EXPECT_EQ(symptom(logical_plan(Shard{0}, true), {holding({3, 4}, "R"), holding({4}, "S0")}),
            "wrong placements in output");
  EXPECT_EQ(symptom(logical_plan(Shard{0}), {holding({3}, "S0"), holding({4, 0}, "S0")}),
            "wrong shape in output");
  EXPECT_EQ(symptom(local_plan({{numbers({1})}}), {holding(plain(numbers({1}, DType::f64)))}),
            "wrong type in output");
  EXPECT_EQ(symptom(local_plan({{numbers({1})}}), {{Outcome::returned}}), "wrong type in output");
}

TEST(Judge, TheSplitOfAPartialIsAChoiceButItsValueIsNot) {
  const Plan plan = logical_plan(Partial{});
  const Result one = judge(plan, {holding({3, 0}, "Psum"), holding({0, 4}, "Psum")}).result;
  const Result other = judge(plan, {holding({1, 2}, "Psum"), holding({2, 2}, "Psum")}).result;
  EXPECT_EQ(one.status, Status::pass);
  EXPECT_EQ(other.status, Status::pass);
  EXPECT_NE(one.digest, other.digest);
  EXPECT_EQ(status(plan, {holding({3, 4}, "Psum"), holding({3, 4}, "Psum")}), Status::mismatch);
}

TEST(Judge, ReplicasMustAgreeEvenWhereEachIsLegal) {
  Plan plan = logical_plan(Replicate{});
  std::get<LogicalCheck>(plan.checks[0].what).value.alternatives.push_back(numbers({3, 5}));
  EXPECT_EQ(status(plan, {holding({3, 5}, "R"), holding({3, 5}, "R")}), Status::pass);
  EXPECT_EQ(status(plan, {holding({3, 4}, "R"), holding({3, 5}, "R")}), Status::mismatch);
}

TEST(Judge, AnyNaNMatchesButTheSignOfZeroCounts) {
  const auto element = [](Bits bits) { return filled(DType::f32, {1}, bits); };
  const Plan nan = local_plan({{element(0x7fc00000)}});
  EXPECT_EQ(judge(nan, {holding(plain(element(0xffc00001)))}).result,
            judge(nan, {holding(plain(element(0x7fc00000)))}).result);
  EXPECT_EQ(status(nan, {holding(plain(element(0x7f800000)))}), Status::mismatch);
  EXPECT_EQ(status(local_plan({{element(0)}}), {holding(plain(element(0x80000000)))}), Status::mismatch);
  EXPECT_EQ(status(local_plan({{element(0)}, false}), {holding(plain(element(0x80000000)))}), Status::pass);
}

TEST(Judge, AChangedStrideIsOnlyDrift) {
  const Tensor value = counting({2, 2});
  const Result transposed = judge(local_plan({{value}}), {holding(plain(value, Layout::transposed))}).result;
  EXPECT_EQ(transposed.status, Status::pass);
  EXPECT_NE(transposed.digest, judge(local_plan({{value}}), {holding(plain(value))}).result.digest);
}

TEST(Judge, ADamagedGuardOrAChangedInputRetiresTheGroup) {
  const View view = lay_out(numbers({1, 2}), Layout::strided, 0);
  for (const auto& [byte, expected] : {std::pair{68, "write outside input"}, {64, "changed input"}}) {
    View after = view;
    after.storage[byte] = 1;
    const Verdict verdict = judge({{{{"input", view}}}}, {{Outcome::returned, {{"input", {after}}}}});
    EXPECT_EQ(verdict.result.symptom, expected);
    EXPECT_TRUE(verdict.spoils_group);
  }
}

TEST(Judge, AResizedInputIsAChangeAndNoStrayWrite) {
  const View view = lay_out(numbers({1, 2}), Layout::strided, 0);
  const Result result =
      judge({{{{"input", view}}}}, {{Outcome::returned, {{"input", plain(numbers({1}))}}}}).result;
  EXPECT_EQ(result.symptom, "changed input");
  EXPECT_EQ(result.detail, "M1: the call must not change it, but input on rank 0 has shape 1, not 2");
}

TEST(Judge, AnExceptionIsAnErrorUnlessRefusalIsAllowedOrRequired) {
  Plan plan = local_plan({{numbers({1})}});
  EXPECT_EQ(status(plan, {raising("E: no")}), Status::error);
  plan.may_refuse_if(true, "B1: why");
  EXPECT_EQ(status(plan, {raising("E: no")}), Status::unsupported);
  EXPECT_EQ(status(plan, {holding(plain(numbers({2})))}), Status::mismatch);
  plan.must_refuse_if(true, "C11: why");
  EXPECT_EQ(status(plan, {raising("E: no")}), Status::pass);
  EXPECT_EQ(symptom(plan, {holding(plain(numbers({1})))}), "no refusal");
  EXPECT_EQ(status(plan, {{Outcome::crashed}}), Status::crash);
}

TEST(Judge, AnExcuseForTheBackwardDoesNotCoverTheForward) {
  Plan plan = local_plan({{numbers({1})}});
  plan.may_refuse_if(true, "G3: why", "output");
  Reply reply = raising("E: no");
  EXPECT_EQ(status(plan, {reply}), Status::error);
  reply.values["output"] = plain(numbers({1}));
  EXPECT_EQ(status(plan, {reply}), Status::unsupported);
  reply.values["output"] = plain(numbers({2}));
  EXPECT_EQ(status(plan, {reply}), Status::mismatch);
  reply.values["output"] = {};  // still on its way
  EXPECT_EQ(status(plan, {reply}), Status::unsupported);
}

TEST(Judge, AFaultOnAnyRankIsNoRefusal) {
  Plan plan = local_plan({{numbers({1})}});
  plan.may_refuse_if(true, "B1: why");
  plan.must_refuse_if(true, "C11: why");
  Reply reply = raising("AttributeError: no");
  reply.outcome = Outcome::raised;
  EXPECT_EQ(status(plan, {reply}), Status::error);
  plan.buffers.resize(2);
  EXPECT_EQ(status(plan, {raising("E: no"), reply}), Status::error);
  EXPECT_EQ(status(plan, {{Outcome::absent}, reply}), Status::error);
}

TEST(Judge, ARefusalDoesNotExcuseAStrayWrite) {
  const View view = lay_out(numbers({1}), Layout::contiguous, 0);
  Plan plan{{{{"input", view}}}};
  plan.must_refuse_if(true, "C11: why");
  Reply reply = raising("E: no");
  reply.values["input"].view.emplace(view).storage[0] = 0;
  EXPECT_EQ(symptom(plan, {reply}), "write outside input");
}

TEST(Judge, OnlyRanksThatRaisedAlikeStayTogether) {
  const Plan plan = logical_plan(Replicate{});
  EXPECT_FALSE(judge(plan, {raising("E: rank 0"), raising("E: rank 1")}).spoils_group);
  const Verdict verdict = judge(plan, {{Outcome::silent}, raising("E: rank 1")});
  EXPECT_TRUE(verdict.spoils_group);
  EXPECT_EQ(verdict.result.detail, "rank 0 did not answer\nrank 1 raised:\nTraceback\nE: rank 1");
}

TEST(Symptom, DropsWhatVariesFromCaseToCase) {
  EXPECT_EQ(symptom_of("E: float32 at 0x7f3a of size 12 in (Shard(dim=-1), R) is bad\nmore"),
            "E: float32 at N of size N in (...) is bad");
  EXPECT_EQ(symptom_of_crash("was killed by SIGABRT", "terminate\n  what():  8 vs 4\n"),
            "a rank was killed by SIGABRT: N vs N");
}

TEST(Symptom, IsTheSameForEverySymbolicSize) {
  for (const char* size : {"s97", "s97**2", "s69*s98**2", "2*s69**2*s98"})
    EXPECT_EQ(symptom_of(std::string("E: ") + size + " of axis0 is not tracked"),
              "E: N of axis0 is not tracked");
}

TEST(Symptom, NamesTheFirstOfSeveralFaults) {
  const char* output = "Fatal Python error: Floating point exception\n\nFatal Python error: Aborted\n";
  EXPECT_EQ(symptom_of_crash("was killed by SIGSEGV", output), "a rank was killed by SIGFPE");
  EXPECT_EQ(symptom_of_crash("was killed by SIGKILL", output), "a rank was killed by SIGKILL");
  EXPECT_EQ(symptom_of_crash("was killed by SIGABRT", "Fatal Python error: init_fs_encoding\n"),
            "a rank was killed by SIGABRT");
}

// Whatever keys a user combines, the id is either refused with a cause or yields a plan and a program.
TEST(AnyId, IsRefusedOrRuns) {
  Random random(1);
  int runnable = 0;
  for (const Suite& suite : suites()) {
    const Space space = suite.space({2, 3, 4, 1});
    if (space.factors.empty()) continue;
    for (int round = 0; round < 1500; ++round) {
      Picks picks = sample(space, random).value();
      for (int changes = 0; changes < 2; ++changes) {
        const std::int64_t factor = random.below(std::ssize(space.factors));
        picks.values[factor] = random.below(std::ssize(space.factors[factor].values));
      }
      std::optional<Case> c;
      try {
        c.emplace(suite, picks.settings());
      } catch (const UsageError&) {
        continue;
      }
      if (c->has("shape") ? element_count(c->shape()) > 1000 : round % 10 > 0) continue;
      ++runnable;
      const Plan plan = suite.plan(*c, {});
      for (const char* name : {"torch", "libtorch", "nccl"}) {
        if (!driver_named(name).covers(*c)) continue;
        ASSERT_NO_THROW(driver_named(name).program({*c, {}, plan.arguments})) << name << " " << c->id();
      }
    }
  }
  EXPECT_GT(runnable, 2000);
}

}  // namespace
}  // namespace rankdiff
