#include <fmt/core.h>
#include <gmock/gmock.h>

#include <set>

#include "cases/generate/tiers.h"
#include "cases/model/testing.h"
#include "cases/shrink/neighbours.h"
#include "cases/suites/catalog.h"
#include "cases/suites/operator/call.h"
#include "cases/suites/operator/crossings.h"

namespace rankdiff {
namespace {

std::string call_in(const std::string& settings) {
  const Case c = parse_case("operator/" + settings);
  return source_of(c, c["form"]);
}

TEST(OperatorCall, IsSpelledAsItsKeysSay) {
  EXPECT_EQ(call_in("op=topk/dim=-1/options=largest:False"), "lambda a: torch.topk(a, 1, -1, False)");
  EXPECT_EQ(call_in("op=topk/keywords=1"), "lambda a: torch.topk(a, k=1, dim=0, largest=True)");
  EXPECT_EQ(call_in("op=sum/variant=two/dim=-1/keepdim=1"), "lambda a: torch.sum(a, (-1, -2), True)");
  EXPECT_EQ(call_in("op=div"), "lambda a, b: torch.div(a, b)");
  EXPECT_EQ(call_in("op=mul/other=a"), "lambda a, b: torch.mul(a, a)");
  EXPECT_EQ(call_in("op=mul/form=inplace/other=number"), "lambda a, b: a.mul_(2.0)");
  EXPECT_EQ(call_in("op=silu/form=inplace"), "lambda a: F.silu(a, inplace=True)");
  EXPECT_EQ(call_in("op=_foreach_neg/form=inplace"), "lambda a, b: torch._foreach_neg_([a, b])");
  EXPECT_EQ(call_in("op=neg/form=inplace"), "lambda a: a.neg_()");
  EXPECT_EQ(call_in("op=mul/form=out"), "lambda a, b, out: torch.mul(a, b, out=out)");
  EXPECT_EQ(call_in("op=mul/form=out/out=b"), "lambda a, b: torch.mul(a, b, out=b)");
}

TEST(OperatorCall, AnIdThatDescribesNoneIsRefusedWithTheCause) {
  const std::vector<std::pair<std::string, std::string>> rows = {
      {"operator/op=topkk", "did you mean 'topk'?"},
      {"operator/op=sum/variant=integrs", "did you mean 'integers'?"},
      {"operator/op=neg/dim=1", "dim=1 does not apply to op=neg"},
      {"operator/op=sum/dim=2", "dim names no dimension"},
      {"operator/op=mm/shape=scalar", "at least 1 dimension"},
      {"operator/op=mm/b=S2", "b=S2 shards a dimension that the operand lacks"},
      {"operator/op=gather/b=Psum", "b cannot be Partial"},
      {"operator/op=topk/options=k:exit()", "the option k has no value 'exit()'"},
      {"operator/op=topk/options=largest:False,k:two", "in the order k, largest"},
      {"operator/op=topk/before=dim:0", "it is the same call"},
      {"operator/op=topk/before=dim:5", "before=dim:5 describes no other call"},
      {"operator/op=sinh/dtype=f32", "does not apply"},
      {"operator/op=exp/dtype=i64", "does not apply"},
      {"operator/op=exp/dtype=bf16/a=Psum", "a call that rounds takes no Partial"},
      {"operator/op=mm/other_dtype=f32", "does not apply"},
      {"operator/op=neg/form=inplace/again=1", "does not apply"},
      {"operator/op=neg/order=1/frozen=b", "does not apply"},
      {"operator/op=neg/order=1/incoming=inside", "needs a compiled call"},
      {"sequence/steps=sum,head", "the step head cannot take a tensor of shape scalar"},
      {"sequence/steps=neg,scal_", "did you mean 'scale_'?"}};
  for (const auto& row : rows)
    EXPECT_THAT(complaint_of([&] { parse_case(row.first); }), testing::HasSubstr(row.second));
}

TEST(OperatorCall, TheTermsOfAPartialGiveTheOperandExactly) {
  Random random(1);
  for (const DType dtype : {DType::f64, DType::bf16, DType::i64}) {
    for (const ReduceOp op : {ReduceOp::sum, ReduceOp::max, ReduceOp::min, ReduceOp::avg, ReduceOp::prod}) {
      for (int count = 1; count <= 4 && (dtype == DType::f64 || op == ReduceOp::sum || is_extremum(op));
           ++count) {
        const Tensor value = draw_operand({{7, 9}, dtype}, random);
        const std::vector<Tensor> terms = draw_terms(value, op, count, random);
        EXPECT_EQ(reduce(op, terms), value);
        EXPECT_EQ(terms[0] == value, count == 1);
      }
    }
  }
}

TEST(OperatorCall, IndicesHaveBothEndsAndARepeat) {
  Random random(1);
  for (int i = 0; i < 20; ++i) {
    const std::vector<Bits> indices = draw_operand({{4}, DType::i64, "<i", 50}, random).elements;
    EXPECT_THAT(indices, testing::IsSupersetOf({0, 49}));
    EXPECT_LT(std::set(indices.begin(), indices.end()).size(), 4);
  }
}

TEST(OperatorCall, TheBoundFollowsTheNarrowestTypeUnlessTheCallIsExact) {
  const auto bound_of = [](const std::string& settings) {
    const Case c = parse_case("operator/" + settings);
    const TwinCheck check = std::get<TwinCheck>(c.suite().plan(c, {}).checks.at(0).what);
    return check.by_bits ? 0 : check.bound;
  };
  EXPECT_EQ(bound_of("op=div"), 1e-9);
  EXPECT_EQ(bound_of("op=div/other_dtype=f32"), 0x1p-12);
  EXPECT_EQ(bound_of("op=add/dtype=f32"), 0);
  EXPECT_EQ(bound_of("op=add/dtype=bf16"), 0x1p-3);
  EXPECT_EQ(bound_of("op=amax/dtype=bf16"), 0);
}

TEST(OperatorCall, SmokeHasEveryLineInEveryFormButOut) {
  std::set<std::string> listed;
  for (const Case& c : listed_cases(suite_named("operator"), Tier::smoke, {2}, std::nullopt))
    listed.insert(join({c["op"], c["variant"], c["form"]}, " "));
  for (const Operator& op : operators()) {
    for (const std::string& form : op.forms())
      EXPECT_TRUE(form == "out" || listed.contains(join({op.name, op.variant, form}, " "))) << op.name;
  }
}

TEST(OperatorCall, NightlyCrossesEachOptionOfACommonLineWithShardsAndAPartial) {
  std::set<std::string> listed;
  for (const Case& c : listed_cases(suite_named("operator"), Tier::nightly, {2}, std::nullopt)) {
    const std::vector<std::size_t> choices = choices_of(c);
    for (std::size_t i = 0; i < choices.size(); ++i)
      listed.insert(fmt::format("{} {} {} {} {}", c["op"], c["variant"], i, choices[i], c["a"][0]));
  }
  for (const Operator& op : operators()) {
    for (std::size_t i = 0; op.is('c') && op.may_be_partial(0) && !op.is('y') && i < op.options.size(); ++i) {
      for (std::size_t choice = 0; choice < op.options[i].labels.size(); ++choice) {
        for (const char kind : {'S', 'P'})
          EXPECT_THAT(listed.count(fmt::format("{} {} {} {} {}", op.name, op.variant, i, choice, kind)), 1)
              << op.name;
      }
    }
  }
}

TEST(OperatorCall, ThePlainCallIsMadeOnEachTwoPlacements) {
  std::set<std::string> listed;
  for (const CaseId& id : pairs_of_placements({variants_of("div").at(0), "functional"}))
    listed.insert(Case(suite_named("operator"), id.settings).id());
  const Strings placements = {"R", "S0", "S1", "Psum", "Pavg", "Pmax", "Pmin"};
  for (const std::string& a : placements) {
    for (const std::string& b : placements)
      EXPECT_TRUE(listed.contains(parse_case(fmt::format("operator/op=div/a={}/b={}", a, b)).id())) << a << b;
  }
  EXPECT_EQ(listed.size(), placements.size() * placements.size());
}

TEST(OperatorCall, EveryTierDrawsValidIdsAtEveryWorldSize) {
  for (const char* name : {"operator", "sequence"})
    EXPECT_NO_THROW(listed_cases(suite_named(name), Tier::nightly, {1, 3, 4, 5, 8}, 7));
}

TEST(OperatorCall, ASequenceMayShrinkToFewerStepsOrToItsLastOperator) {
  Strings ids;
  for (const Case& c : simpler_neighbours(parse_case("sequence/a=S0/steps=sum_rows,fill_")))
    ids.push_back(c.id());
  EXPECT_THAT(ids, testing::IsSupersetOf({"operator/op=fill_/mesh=2/shape=4x8/a=Psum",
                                          "sequence/mesh=2/shape=4x8/a=S0/steps=fill_"}));
}

}  // namespace
}  // namespace rankdiff
