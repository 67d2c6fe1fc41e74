#include "matrix/config/cells.h"

#include <gtest/gtest.h>

namespace rankdiff {
namespace {

std::vector<Probe> labelled(const std::vector<BuildSource>& builds) {
  std::vector<Probe> probes(builds.size(), {{.version = "2.13.0"}});
  label_builds({.builds = builds}, probes);
  return probes;
}

std::string gates_of(const std::vector<BuildSource>& builds) {
  std::string gates;
  for (const Probe& probe : labelled(builds)) gates += probe.build.gates ? "y" : "n";
  return gates;
}

TEST(Cells, ARepeatedVersionGetsASuffix) {
  const std::vector<Probe> probes = labelled({{}, {}, {.label = "2.13.0-2"}});
  EXPECT_EQ(probes[0].build.label, "2.13.0");
  EXPECT_EQ(probes[1].build.label, "2.13.0-3");
  EXPECT_EQ(probes[2].build.label, "2.13.0-2");
}

TEST(Cells, TheLastBuildGatesUnlessTheConfigSaysOtherwise) {
  EXPECT_EQ(gates_of({{}, {}, {}}), "nny");
  EXPECT_EQ(gates_of({{.gate = true}, {}, {}}), "ynn");
  EXPECT_EQ(gates_of({{}, {}, {.gate = false}}), "nyn");
}

TEST(Cells, NcclNeedsAGpuForEachRankAndIsRequiredOnlyIfNamed) {
  const Probe probe{{.label = "a"}, {"gloo", "nccl"}, 2};
  const std::vector<Cell> cells = plan_cells({}, probe, {2, 4});
  ASSERT_EQ(cells.size(), 4U);
  EXPECT_EQ(cells[2].id(), "a/torch/nccl/w2");
  EXPECT_EQ(cells[2].skip_reason, "");
  EXPECT_EQ(cells[3].skip_reason, "one GPU a rank is needed, and 2 GPUs found");
  EXPECT_TRUE(cells[1].required);
  EXPECT_FALSE(cells[3].required);
  EXPECT_TRUE(plan_cells({.backends = {"nccl"}}, probe, {4}).at(0).required);
}

TEST(Cells, RanksShareAGpuOnlyOnRequestAndWhereTheyMust) {
  const Probe probe{{.label = "a"}, {"gloo", "nccl"}, 1, {.device = "H100", .nccl = "2.28.9"}};
  const auto kinds = [&](const std::string& mode) {
    Strings found;
    for (const Cell& cell : plan_cells({.share_gpu = mode}, probe, {1, 2}))
      found.push_back(cell.evidence.kind + " " + cell.evidence.nccl);
    return found;
  };
  EXPECT_EQ(kinds(""), (Strings{"cpu ", "cpu ", "gpus 2.28.9", "not_run 2.28.9"}));
  EXPECT_EQ(kinds("hostid"), (Strings{"cpu ", "cpu ", "gpus 2.28.9", "shared_gpu 2.28.9"}));
  EXPECT_EQ(plan_cells({.share_gpu = "hostid"}, {{}, {"nccl"}, 0}, {2}).back().skip_reason, "no GPU found");
}

TEST(Cells, AStandInIsNeverAGpu) {
  const Probe probe{.backends = {"gloo", "nccl"}, .gpus = 1, .is_stand_in = true};
  Strings kinds;
  for (const Cell& cell : plan_cells({.share_gpu = "hostid"}, probe, {1, 2}))
    kinds.push_back(cell.evidence.kind);
  EXPECT_EQ(kinds, (Strings{"cpu", "cpu", "stand_in", "stand_in"}));
}

}  // namespace
}  // namespace rankdiff
