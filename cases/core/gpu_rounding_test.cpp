// The GPU's results are worked out here in the processor's own floats.
#include "cases/core/gpu_rounding.h"

#include <gtest/gtest.h>

#include <cmath>

#include "cases/suites/catalog.h"
#include "reference/float8/float8.h"

namespace rankdiff {
namespace {

struct Planned {
  Plan plan;

  Planned(const std::string& id, const char* backend) {
    const Case c = parse_case(id);
    plan = c.suite().plan(c, {backend});
  }

  [[nodiscard]] Tensor given(int rank, const std::string& name) const {
    return read(std::ranges::find(plan.buffers.at(rank), name, &Buffer::name)->view).value_or(Tensor{});
  }

  [[nodiscard]] const Expected& expected(const std::string& name) const {
    const Check& check = *std::ranges::find(plan.checks, name, &Check::name);
    const auto* local = std::get_if<LocalCheck>(&check.what);
    return local != nullptr ? local->value : std::get<LogicalCheck>(check.what).value;
  }

  // How many of these elements it holds to be wrong.
  [[nodiscard]] int rejects(const std::string& name, const std::vector<float>& values) const {
    const Expected& wanted = expected(name);
    int count = 0;
    for (std::size_t i = 0; i < values.size(); ++i) {
      const auto allows = [&](const Tensor& legal) {
        return decode(legal.dtype, legal.elements.at(i)) == values[i];
      };
      const bool is_open = wanted.unsure && std::isnan(floats_of(*wanted.unsure).at(i));
      count += is_open || std::ranges::any_of(wanted.alternatives, allows) ? 0 : 1;
    }
    return count;
  }

  // Each rank's buffer times the reciprocal, added up in the order of the ranks.
  [[nodiscard]] std::vector<float> nccl_average(const std::string& name, bool of_rank_0 = false) const {
    std::vector<float> sums(given(0, name).elements.size());
    for (int rank = 0; rank < std::ssize(plan.buffers); ++rank) {
      const std::vector<float> terms = floats_of(given(of_rank_0 ? 0 : rank, name));
      for (std::size_t i = 0; i < sums.size(); ++i) sums[i] += terms[i] * (1.0F / plan.buffers.size());
    }
    return sums;
  }
};

TEST(GpuRounding, UpToEightRanksOnlyASeventhOfAnF32Rounds) {
  for (int count = 1; count <= 8; ++count) {
    for (const DType dtype : {DType::f64, DType::f32, DType::f16, DType::bf16, DType::e4m3fn})
      EXPECT_EQ(reciprocal_rounds(dtype, count), count == 7 && dtype == DType::f32) << count;
    int misses = 0;
    for (int quotient = 1; quotient < 1 << 16; ++quotient)
      misses += static_cast<float>(quotient * count) * (1.0F / count) == static_cast<float>(quotient) ? 0 : 1;
    EXPECT_EQ(misses > 0, count == 7);
  }
}

TEST(GpuRounding, AnAverageOverSevenRanksMayRoundOnNcclAloneAndOnlyALittle) {
  for (const auto& [id, source, result] :
       {std::tuple{"redistribute/mesh=7/shape=24/from=Pavg/to=R", "input", "output"},
        {"redistribute/mesh=1x7/shape=24/from=Psum,Pavg/to=R,S0", "input", "output"},
        {"redistribute/mesh=7/shape=24/from=R/to=R/order=1/incoming=Pavg", "gradient", "input_grad"},
        {"to_local/mesh=7/shape=24/from=Pavg/call=full_tensor", "input", "output"},
        {"from_local/mesh=7/shape=24/to=R/order=1/incoming=Pavg", "gradient", "input_grad"},
        {"local_map/mesh=7/shape=24/from=Pavg/to=R", "input", "output"},
        {"distribute/mesh=7/shape=24/to=Psum", "input", "output"},
        {"collective/world=7/op=all_reduce/reduce=avg/shape=24", "inputs[0]", "inputs[0]"},
        {"collective/world=7/op=all_reduce/reduce=avg/shape=24/entry=nn/order=1", "gradients[0]",
         "input_grads[0]"}}) {
    const Planned on_gpu(id, "nccl");
    std::vector<float> values = on_gpu.nccl_average(source, mentions(id, "distribute/*to=Psum"));
    EXPECT_GT(Planned(id, "gloo").rejects(result, values), 0) << id;
    EXPECT_EQ(on_gpu.rejects(result, values), 0) << id;
    for (float& value : values) value += 1 + std::fabs(value) / 1024;
    EXPECT_EQ(on_gpu.rejects(result, values), 24) << id;
  }
}

TEST(GpuRounding, WhatNeedNotRoundHasOneResult) {
  for (const char* id :
       {"redistribute/mesh=5/shape=24/from=Pavg/to=R", "redistribute/mesh=7/shape=24/from=Psum/to=R",
        "redistribute/mesh=7/shape=24/from=Pavg/to=Pavg", "redistribute/mesh=7/dtype=f64/from=Pavg/to=R"}) {
    const Planned on_gpu(id, "nccl");
    EXPECT_EQ(on_gpu.expected("output").alternatives.size(), 1U) << id;
    EXPECT_FALSE(on_gpu.expected("output").unsure) << id;
  }
}

TEST(GpuRounding, ASquareOfARoundedAverageIsLeftOpenInF32Only) {
  const std::string id = "local_map/mesh=7/shape=24/from=Pavg/to=R/order=1/chain=square";
  const Planned on_gpu(id, "nccl");
  std::vector<float> squares = on_gpu.nccl_average("input");
  for (float& value : squares) value *= value;
  EXPECT_GT(Planned(id, "gloo").rejects("output", squares), 0);
  EXPECT_EQ(on_gpu.rejects("output", squares), 0);
  EXPECT_TRUE(on_gpu.expected("input_grad").unsure);
  EXPECT_FALSE(Planned(id + "/dtype=f64", "nccl").expected("input_grad").unsure);
}

TEST(GpuRounding, AnInfiniteMaximumOfFp8MaySaturateOnNcclAlone) {
  const std::string id = "redistribute/mesh=2/shape=400/dtype=e5m2/from=Pmax/to=R";
  const Planned on_gpu(id, "nccl");
  std::vector<float> values;
  for (std::size_t i = 0; i < 400; ++i) {
    const auto term = [&](int rank) {
      return decode(DType::e5m2, on_gpu.given(rank, "input").elements.at(i));
    };
    values.push_back(static_cast<float>(std::clamp(std::max(term(0), term(1)), -57344.0, 57344.0)));
  }
  EXPECT_GT(Planned(id, "gloo").rejects("output", values), 0);
  EXPECT_EQ(on_gpu.rejects("output", values), 0);
  EXPECT_EQ(on_gpu.rejects("output", std::vector(400, 0.3F)), 400);
}

}  // namespace
}  // namespace rankdiff
