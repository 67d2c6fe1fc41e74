#include "harness/session/slurm/queue.h"

#include <gmock/gmock.h>

namespace rankdiff {
namespace {

TEST(Slurm, AsksForACoreAndAGpuForEachRankOfAHost) {
  using testing::ElementsAre;
  const std::string one = "--ntasks-per-node=1";
  EXPECT_THAT(resources_for({}, "gloo", 4), ElementsAre("--nodes=1", one, "--cpus-per-task=4"));
  EXPECT_THAT(resources_for({.jobs = 3}, "gloo", 2), ElementsAre("--nodes=1", one, "--cpus-per-task=6"));
  EXPECT_THAT(resources_for({.jobs = 3, .hosts = 2}, "nccl", 5),
              ElementsAre("--nodes=2", one, "--cpus-per-task=3", "--gres=gpu:3"));
  EXPECT_THAT(resources_for({.share_gpu = "hostid"}, "nccl", 4), testing::Contains("--gres=gpu:1"));
  EXPECT_THAT(resources_for({.hosts = 4}, "gloo", 1), testing::Contains("--nodes=1"));
}

TEST(Slurm, ALimitOnOneJobHoldsItForGoodAndALimitOnAllJobsDoesNot) {
  for (const std::string reason :
       {"QOSMaxGRESPerJob", "QOSMaxWallDurationPerJobLimit", "AssocMaxCpuPerNode", "QOSMinGRES",
        "AccountNotAllowed", "PartitionTimeLimit", "launch failed requeued held"})
    EXPECT_TRUE(will_never_start("PENDING " + reason)) << reason;
  for (const std::string reason : {"Resources", "Priority", "QOSMaxJobsPerUserLimit", "QOSMaxGRESPerUser",
                                   "AssocGrpGRES", "MaxCpuPerAccount", "JobHeldUser", "PartitionDown"})
    EXPECT_FALSE(will_never_start("PENDING " + reason)) << reason;
  EXPECT_FALSE(will_never_start("RUNNING QOSMinGRES"));
}

}  // namespace
}  // namespace rankdiff
