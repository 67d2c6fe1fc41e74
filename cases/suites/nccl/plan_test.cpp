#include <gtest/gtest.h>

#include <algorithm>

#include "cases/suites/catalog.h"
#include "cases/suites/nccl/transfer.h"

namespace rankdiff {
namespace {

Tensor table(const Plan& plan, int rank, const std::string& name) {
  return read(std::ranges::find(plan.buffers.at(rank), name, &Buffer::name)->view).value_or(Tensor{});
}

Plan planned(const std::string& id) { return plan_nccl(parse_case(id), {"nccl", Api::nccl}); }

TEST(NcclPlan, APremultipliedSumWeighsEachRankByItsOwnScalar) {
  for (const std::string dtype : {"f32", "bf16", "e4m3fn", "e5m2"}) {
    const Plan plan = planned("nccl/world=3/reduce=premul/dtype=" + dtype);
    const Tensor total = table(plan, 1, "expected[0]");
    const std::vector<Tensor> sent = {table(plan, 0, "sent[0]"), table(plan, 1, "sent[0]"),
                                      table(plan, 2, "sent[0]")};
    for (std::size_t i = 0; i < total.elements.size(); ++i) {
      const auto at = [&](const Tensor& tensor) { return decode(tensor.dtype, tensor.elements[i]); };
      ASSERT_EQ(at(total), at(sent[0]) / 2 + at(sent[1]) + at(sent[2]) * 2) << dtype;
    }
  }
}

TEST(NcclPlan, NoOrderAndNoRuleOfNcclCanChangeAResult) {
  for (const char* reduction : {"avg/dtype=e4m3fn", "avg/dtype=bf16", "max/dtype=e5m2", "prod/dtype=e5m2"}) {
    const Case c = parse_case(std::string("nccl/world=5/reduce=") + reduction);
    const Plan plan = planned(c.id());
    std::vector<Tensor> terms;
    for (int rank = 0; rank < 5; ++rank) terms.push_back(take(table(plan, rank, "sent[0]"), whole({200})));
    const Tensor expected = take(table(plan, 0, "expected[0]"), whole({200}));
    EXPECT_EQ(legal_reductions(transfer_of(c).op, terms), std::vector{expected}) << reduction;
    EXPECT_LT(std::ranges::count(expected.elements, 0), 100) << reduction;
  }
}

TEST(NcclPlan, EachPieceOfAnAllToAllHasATableOfItsOwn) {
  const Plan plan = planned("nccl/world=3/op=all_to_all/dtype=u8");
  EXPECT_EQ(table(plan, 2, "expected[0]"), table(plan, 0, "sent[2]"));
  EXPECT_NE(table(plan, 0, "sent[1]"), table(plan, 0, "sent[2]"));
  EXPECT_NE(table(plan, 0, "sent[1]"), table(plan, 1, "sent[1]"));
}

}  // namespace
}  // namespace rankdiff
