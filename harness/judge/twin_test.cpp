#include "harness/judge/twin.h"

#include <gmock/gmock.h>

#include <cmath>

#include "cases/model/error.h"
#include "harness/judge/judge.h"

namespace rankdiff {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using Doubles = std::vector<double>;
using Named = std::vector<std::pair<std::string, Doubles>>;

constexpr const char* kGradient = "/step 1/gradient/w";
constexpr const char* kParameter = "/step 1/parameter/w";

Value value_of(const Doubles& numbers, const Shape& shape) {
  Tensor tensor{DType::f64, shape, {}};
  for (const double number : numbers) tensor.elements.push_back(encode(DType::f64, number));
  return {lay_out(tensor, Layout::contiguous, 0)};
}

Reply reporting(const Named& tensors) {
  Reply reply{Outcome::returned};
  for (const auto& [name, numbers] : tensors) {
    Value value = value_of(numbers, {std::ssize(numbers)});
    value.position = reply.values.size();
    reply.values["observed" + name] = value;
  }
  return reply;
}

Plan plan_before_twin(bool by_bits) {
  const TwinCheck check{by_bits, {{"gradient", 2}, {"parameter", 2}}, {}, {1, 2, 1}};
  return {{{}, {}}, {}, {{"observed", "X1", check}}};
}

// Two replicas add [1, 0, 2] and [0, 3, 5] to the gradient.
Plan plan_of_one_step(bool by_bits = false) {
  Reply twin = reporting({{kGradient, {1, 3, 7}}, {kParameter, {9, 8, 6}}});
  twin.values[std::string("observed") + kGradient + std::string(kSoFar)] =
      value_of({1, 0, 2, 1, 3, 7}, {2, 3});
  twin.values.at(std::string("observed") + kGradient + std::string(kSoFar)).position = 2;
  return with_twin(plan_before_twin(by_bits), twin);
}

Reply after_step(const Doubles& gradient, const Doubles& parameter = {9, 8, 6}) {
  return reporting({{kGradient, gradient}, {kParameter, parameter}});
}

Reply with_shard(const Doubles& shard) {
  Reply reply = after_step(shard);
  reply.values.at(std::string("observed") + kGradient).global = {DType::f64, {3}, {1}, "S0", {2}, {0, 1}};
  return reply;
}

Result on_both(const Reply& reply, const Plan& plan = plan_of_one_step()) {
  return judge(plan, {reply, reply}).result;
}

TEST(Twin, ARoundingIsAllowedOnlyWhereTheOrderOfASumIsOpen) {
  const Reply rounded = after_step({1 + 1e-12, 3, 7});
  EXPECT_EQ(on_both(rounded).status, Status::pass);
  EXPECT_EQ(on_both(rounded).judged, "bound");
  EXPECT_EQ(on_both(rounded, plan_of_one_step(true)).status, Status::mismatch);
  EXPECT_EQ(on_both(after_step({1, 3, 7}), plan_of_one_step(true)).judged, "bits");
  EXPECT_EQ(on_both(after_step({1 + 1e-7, 3, 7})).status, Status::mismatch);
  EXPECT_EQ(on_both(after_step({std::nan(""), 3, 7})).status, Status::mismatch);
}

TEST(Twin, ReplicasMustAgreeEvenWithinTheBound) {
  const Result result =
      judge(plan_of_one_step(), {after_step({1, 3, 7}), after_step({1 + 1e-12, 3, 7})}).result;
  EXPECT_EQ(result.symptom, "wrong replicas in gradient");
}

TEST(Twin, OnlyTheFirstKindThatIsWrongIsToldOf) {
  const Result result = on_both(after_step({2, 6, 14}, {0, 0, 0}));
  EXPECT_THAT(result.signs, ElementsAre(HasSubstr("wrong values in gradient: scaled by a count (times 2)")));
  EXPECT_THAT(result.detail, HasSubstr("in step 1, the gradient of w on rank 0"));
}

TEST(Twin, NamesTheMistakeThatFits) {
  EXPECT_EQ(on_both(after_step({0, 0, 0})).model, "left at zero");
  EXPECT_EQ(on_both(after_step({0, 6, 10})).model, "not reduced over the replicas");
  EXPECT_THAT(on_both(after_step({12345, 1, 2})).signs, ElementsAre("wrong values in gradient"));
}

TEST(Twin, ShardsArePutTogetherWithoutTheFramework) {
  EXPECT_EQ(judge(plan_of_one_step(), {with_shard({1, 3}), with_shard({7})}).result.status, Status::pass);
  EXPECT_EQ(judge(plan_of_one_step(), {with_shard({1, 3}), with_shard({8})}).result.status, Status::mismatch);
  EXPECT_EQ(judge(plan_of_one_step(), {with_shard({1}), with_shard({3, 7})}).result.symptom,
            "wrong shape in gradient");
}

TEST(Twin, TheSetOfNamesMustBeComplete) {
  const Reply without = reporting({{kParameter, {9, 8, 6}}});
  EXPECT_THAT(judge(plan_of_one_step(), {after_step({1, 3, 7}), without}).result.signs,
              Contains("wrong names in gradient: a tensor missing"));
  const Reply with_more =
      reporting({{kGradient, {1, 3, 7}}, {"/step 1/gradient/b", {0}}, {kParameter, {9, 8, 6}}});
  EXPECT_THAT(on_both(with_more).signs, Contains("wrong names in gradient: zeros in place of None"));
  Plan lenient = plan_of_one_step();
  std::get<TwinCheck>(lenient.checks[0].what).zero_is_none = {"gradient"};
  EXPECT_EQ(on_both(with_more, lenient).status, Status::pass);
  EXPECT_EQ(on_both(without, lenient).status, Status::mismatch);
}

TEST(Twin, ATwinThatGivesNothingToCompareWithIsNoPass) {
  EXPECT_THROW(with_twin(plan_before_twin(false), reporting({})), RunError);
  EXPECT_THROW(with_twin(plan_before_twin(false), after_step({std::nan(""), 3, 7})), RunError);
}

constexpr const char* kResult = "/the forward/result/#0";

Plan plan_of_call(const Reply& twin, bool draws_differ = false) {
  const TwinCheck check{.of_calls = true, .least_scale = 1, .draws_differ = draws_differ};
  Plan plan{{{}, {}}, {}, {{"observed", "O1", check}}};
  plan.allowed_refusals.push_back({.reason = "O4", .declared = true});
  return with_twin(plan, twin);
}

Reply with_integer(std::int64_t number) {
  const Tensor tensor{DType::i64, {1}, {from_integer(DType::i64, number)}};
  return {Outcome::returned, {{std::string("observed") + kResult, {lay_out(tensor, Layout::contiguous, 0)}}}};
}

TEST(Twin, IntegersAreComparedAsNumbers) {
  for (const std::int64_t right : {-3, 0, 3}) {
    EXPECT_EQ(on_both(with_integer(right), plan_of_call(with_integer(right))).status, Status::pass);
    EXPECT_EQ(on_both(with_integer(right + 1), plan_of_call(with_integer(right))).status, Status::mismatch);
  }
}

TEST(Twin, AnInfinityOrANanOfACallMatchesItselfAndWidensNoBound) {
  const Plan plan = plan_of_call(reporting({{kResult, {NAN, INFINITY, 2}}}));
  EXPECT_EQ(on_both(reporting({{kResult, {-NAN, INFINITY, 2}}}), plan).status, Status::pass);
  for (const Doubles& wrong :
       {Doubles{1, INFINITY, 2}, {NAN, -INFINITY, 2}, {NAN, INFINITY, 2.001}, {NAN, INFINITY, NAN}})
    EXPECT_EQ(on_both(reporting({{kResult, wrong}}), plan).status, Status::mismatch);
}

TEST(Twin, ACallIsRefusedOnlyIfTheProgramSaysSoOnEveryRank) {
  const Plan plan = plan_of_call(reporting({{kResult, {1}}}));
  const Reply undeclared{.outcome = Outcome::refused, .cause = "RuntimeError: no"};
  Reply declared = undeclared;
  declared.declared_refusal = true;
  EXPECT_EQ(on_both(declared, plan).status, Status::unsupported);
  EXPECT_EQ(on_both(undeclared, plan).status, Status::error);
  EXPECT_EQ(judge(plan, {declared, reporting({{kResult, {1}}})}).result.symptom,
            "on some ranks only, RuntimeError: no");
  declared.cause = "RuntimeError: no strategy";
  EXPECT_EQ(judge(plan, {declared, undeclared}).result.symptom, "on some ranks only, RuntimeError: no");
}

TEST(Twin, ARefusalInTheBackwardExcusesNoWrongForward) {
  const Plan plan = plan_of_call(reporting({{kResult, {1}}, {"/the backward/gradient/a", {1}}}));
  for (const auto& [forward, status] : {std::pair{1.0, Status::unsupported}, {2.0, Status::mismatch}}) {
    Reply reply = reporting({{kResult, {forward}}});
    reply.outcome = Outcome::refused;
    reply.declared_refusal = true;
    EXPECT_EQ(on_both(reply, plan).status, status);
  }
}

TEST(Twin, ReplicasOfADrawAgreeAndOnAGpuNoNumberRepeats) {
  const auto drawn = [](const Doubles& numbers) { return reporting({{"/the forward/draw/#0", numbers}}); };
  const Plan plan = plan_of_call(drawn({1, 2}));
  EXPECT_EQ(on_both(drawn({5, 5}), plan).status, Status::pass);
  EXPECT_EQ(judge(plan, {drawn({5, 6}), drawn({5, 7})}).result.symptom, "wrong replicas in draw");
  EXPECT_EQ(on_both(drawn({5, 6}), plan_of_call(drawn({1, 2}), true)).status, Status::pass);
  EXPECT_EQ(on_both(drawn({5, 5}), plan_of_call(drawn({1, 2}), true)).status, Status::mismatch);
}

}  // namespace
}  // namespace rankdiff
