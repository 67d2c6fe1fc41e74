#include "reports/store/merge.h"

#include <gmock/gmock.h>

#include "cases/model/testing.h"
#include "reports/analysis/analysis.h"
#include "reports/store/store.h"
#include "reports/store/verdict.h"

namespace rankdiff {
namespace {

class Merge : public testing::Test {
 protected:
  using Change = std::function<void(rankdiff::Run&)>;

  void TearDown() override { std::filesystem::remove_all(root_); }

  // Shard `index` of 3, on two builds, with one case at each of these world sizes.
  std::filesystem::path shard(std::uint64_t index, const std::vector<int>& worlds,
                              const Change& change = {}) {
    rankdiff::Run run{.request = "part", .complete = true, .shard = RunShard{index, 3, "whole", "scope"}};
    for (const char* label : {"old", "new"}) {
      for (const int world : worlds) {
        CellResults& entry = run.cells.emplace_back(CellResults{{{label, label}, "torch", "gloo", world}});
        entry.results.put({"s/n=" + std::to_string(index), entry.cell.id(), Status::pass, "v1:0"});
      }
    }
    if (change) change(run);
    std::filesystem::path folder = root_ / std::to_string(++made_);
    std::filesystem::create_directories(folder);
    const RunWriter writer(folder, run);
    return folder;
  }

 private:
  std::filesystem::path root_ = testing::TempDir() + "merge-" + std::to_string(::getpid());
  int made_ = 0;
};

TEST_F(Merge, KeepsTheCellsOfABuildTogetherAndInOrder) {
  const rankdiff::Run run = merge_shards({shard(2, {3}), shard(1, {2, 4}), shard(3, {1, 3})});
  Strings cells;
  for (const CellResults& entry : run.cells)
    cells.push_back(entry.cell.id() + " " + std::to_string(entry.results.size()));
  EXPECT_THAT(cells, testing::ElementsAre("old/torch/gloo/w1 1", "old/torch/gloo/w2 1", "old/torch/gloo/w3 2",
                                          "old/torch/gloo/w4 1", "new/torch/gloo/w1 1", "new/torch/gloo/w2 1",
                                          "new/torch/gloo/w3 2", "new/torch/gloo/w4 1"));
  EXPECT_TRUE(run.complete);
  EXPECT_EQ(run.request, "whole");
}

TEST_F(Merge, NamesWhatIsMissingAndIsNeverGreenWithoutIt) {
  rankdiff::Run run = merge_shards({shard(1, {2}), shard(3, {2}, [](auto& part) { part.complete = false; })});
  analyse(run, {}, {});
  EXPECT_THAT(run.not_run, testing::Contains("the merge lacks 2 shards: 2/3, 3/3 (unfinished)"));
  EXPECT_EQ(exit_code_of(run, {}), ExitCode::not_run);
}

TEST_F(Merge, RefusesRunsThatDoNotBelongTogether) {
  const std::vector<std::pair<Change, std::string>> rows = {
      {[](auto& part) { part.shard.reset(); }, "is no shard"},
      {[](auto& part) { part.shard->index = 1; }, "are both shard 1/3"},
      {[](auto& part) { part.shard->count = 4; }, "the other among 4"},
      {[](auto& part) { part.shard->whole = "other"; }, "differ in cases"},
      {[](auto& part) { part.shard->scope = "other"; }, "differ in world sizes"},
      {[](auto& part) { part.specification = 7; }, "different releases"},
      {[](auto& part) { part.cells[0].cell.build.commit = "abc"; }, "old (old abc)"}};
  for (const auto& row : rows)
    EXPECT_THAT(complaint_of([&] {
                  merge_shards({shard(1, {2}), shard(2, {2}, row.first)});
                }),
                testing::HasSubstr(row.second));
}

}  // namespace
}  // namespace rankdiff
