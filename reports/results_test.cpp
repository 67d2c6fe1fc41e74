#include "reports/results.h"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <map>

namespace rankdiff {
namespace {

RC_GTEST_PROP(Results, HoldsWhatAMapWould, (const std::vector<std::uint16_t>& draws)) {
  Results table;
  std::map<std::string, Result> map;
  for (const std::uint16_t draw : draws) {
    const Result result{
        .case_id = "s/n=" + std::string(draw % 7 == 0 ? 70'000 : 1, 'x') + std::to_string(draw % 23),
        .status = static_cast<Status>(draw / 23 % kStatusNames.size()),
        .digest = draw % 2 == 0 ? "" : std::to_string(draw),
        .known = std::to_string(draw % 3)};
    table.put(map[result.case_id] = result);
    if (draw % 5 == 0) RC_ASSERT(table.keep(result.case_id) == result);
  }
  RC_ASSERT(table.size() == map.size());
  auto wanted = map.begin();
  for (const auto& [id, result] : table) {
    RC_ASSERT(id == wanted->first && result == wanted->second && table.find(id) == result);
    ++wanted;
  }
  RC_ASSERT(!table.contains("s/n=x"));
}

TEST(Results, AKeptResultStaysWhereItIs) {
  Results table;
  table.put({.case_id = "s/n=5", .status = Status::pass, .digest = "v1:5"});
  const Result* kept = &table.keep("s/n=5");
  for (int i = 10; i < 10'000; ++i)
    table.put({.case_id = "s/n=" + std::to_string(i), .status = Status::pass});
  EXPECT_EQ(&table.keep("s/n=5"), kept);
  EXPECT_EQ(kept->digest, "v1:5");
}

}  // namespace
}  // namespace rankdiff
