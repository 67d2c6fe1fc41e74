#include "harness/triage/shrink.h"

#include <gmock/gmock.h>

#include "cases/core/keys.h"
#include "cases/suites/catalog.h"

namespace rankdiff {
namespace {

using FakeBuild = std::function<Result(const Case&)>;

Result failing_if(const Case& c, const char* condition, const char* symptom = "wrong values in output",
                  const char* model = "") {
  if (!holds(parse_condition(condition), c.traits())) return {.case_id = c.id(), .status = Status::pass};
  return {.case_id = c.id(),
          .status = symptom[0] == 'w' ? Status::mismatch : Status::error,
          .symptom = symptom,
          .model = model};
}

Shrunk shrunk(const char* id, const FakeBuild& build, const char* eligible = "world>=1") {
  return shrink(parse_case(id), build(parse_case(id)),
                {build, [&](const Case& c) { return holds(parse_condition(eligible), c.traits()); },
                 [] { return false; }});
}

TEST(Shrink, KeepsOnlyWhatTheFailureNeeds) {
  const Shrunk found =
      shrunk("collective/world=4/op=reduce/dtype=f16/shape=5x3/layout=offset/group=sub/root=2/async=1",
             [](const Case& c) { return failing_if(c, "op=reduce dtype=f16", "KeyError: a"); });
  EXPECT_EQ(found.result.case_id, "collective/world=2/op=reduce/dtype=f16/shape=1");
  EXPECT_THAT(found.passing, testing::Contains("collective/world=2/op=reduce/shape=1"));
}

TEST(Shrink, FindsTheSmallestUnevenNestedShard) {
  const auto build = [](const Case& c) {
    return failing_if(c, "suite=redistribute flatten=1 nested=1 uneven=1 gathers>=2");
  };
  EXPECT_EQ(shrunk("redistribute/mesh=2x2x2/flatten=1/shape=7x3/dtype=i8/from=S0,Pmax,S0/to=R,S1,R", build)
                .result.case_id,
            "redistribute/mesh=1x2/flatten=1/shape=1/from=S0,S0/to=R,R/values=small");
}

TEST(Shrink, ComesCloseToAThreshold) {
  const Case c = parse_case(shrunk("collective/shape=66048x4", [](const Case& other) {
                              return failing_if(other, "elements>=1000");
                            }).result.case_id);
  EXPECT_THAT(element_count(c.shape()), testing::AllOf(testing::Ge(1000), testing::Lt(1334)));
  EXPECT_EQ(c["values"], "repeating");
}

TEST(Shrink, DoesNotSlipIntoAnotherFault) {
  const auto raises_too = [](const Case& c) {
    return c["dtype"] == "f32" ? failing_if(c, "world>=1", "KeyError: a") : failing_if(c, "dtype=i8");
  };
  EXPECT_EQ(parse_case(shrunk("collective/dtype=i8", raises_too).result.case_id)["dtype"], "i8");
  const auto differs = [](const Case& c) {
    return failing_if(c, "dtype=f32|i8", "wrong values in output",
                      c["dtype"] == "f32" ? "reduction left out" : "");
  };
  EXPECT_EQ(parse_case(shrunk("collective/dtype=i8", differs).result.case_id)["dtype"], "i8");
}

TEST(Shrink, TriesOtherValuesWhereFewShowTheFault) {
  const auto build = [](const Case& c) { return failing_if(c, c["shape"] == "5x3" ? "world>=1" : "seed=5"); };
  EXPECT_EQ(parse_case(shrunk("collective/shape=5x3", build).result.case_id)["shape"], "1");
}

TEST(Shrink, StaysAmongEligibleCasesAndWithinItsTime) {
  const auto build = [](const Case& c) { return failing_if(c, "world>=1", "KeyError: a"); };
  EXPECT_EQ(shrunk("collective/world=4/async=1", build, "async=1").result.case_id,
            "collective/world=2/op=all_reduce/shape=1/async=1");
  const Result failure = build(parse_case("collective/world=4"));
  EXPECT_EQ(shrink(parse_case(failure.case_id), failure, {{}, {}, [] { return true; }}).result, failure);
}

// It has no shape, no placements and no variations of its own.
Suite suite_of_many_options() {
  Suite suite{.name = "many",
              .keys = {mesh_key(),
                       {"parallel", [](std::string_view text) { return std::string(text); },
                        [](const Case&) { return "ddp"; }},
                       size_key("steps", 3, 1, 9),
                       flag_key("pipeline"),
                       choice_key("schedule", {"none", "gpipe"})},
              .validate = [](const Case& c) {
                require(split(c["parallel"], ',').size() == split(c["mesh"], 'x').size(),
                        "one for each dimension");
                require(c.flag("pipeline") == c.gives("schedule"), "a pipeline has a schedule");
              }};
  for (int i = 0; i < 30; ++i) suite.keys.push_back(choice_key("k" + std::to_string(i), {"a", "b", "c"}));
  return suite;
}

TEST(Shrink, TakesASuiteOfManyOptionsDownToTheCrossingInFewTrials) {
  const Suite suite = suite_of_many_options();
  CaseId id = parse_case_id("many/mesh=2x4/parallel=tp,fsdp/pipeline=1/schedule=gpipe");
  for (int i = 0; i < 30; ++i) id = id.with("k" + std::to_string(i), "c");
  int trials = 0;
  const auto build = [&](const Case& c) {
    ++trials;
    return failing_if(c, "parallel=fsdp|tp,fsdp world>=2 steps>=2 k7=c k8=c k9=b|c");
  };
  const Case start(suite, id.settings);
  const Shrunk found =
      shrink(start, build(start), {build, [](const Case&) { return true; }, [] { return false; }});
  EXPECT_EQ(found.result.case_id, "many/mesh=2/parallel=fsdp/steps=2/k7=c/k8=c/k9=b");
  EXPECT_LT(trials, 2 * 35);
}

}  // namespace
}  // namespace rankdiff
