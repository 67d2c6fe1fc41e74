#include "reports/store/results.h"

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
        .known = std::to_string(draw % 3),
        .dispatched = Strings(draw % 4, "aten.op" + std::to_string(draw % 11))};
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

TEST(Results, KeepsOrderAndTextOnceItHasSeenTooManyPiecesToNumber) {
  Results table;
  std::map<std::string, std::string> details;
  for (int i = 0; i < 9'000; ++i) {
    const std::string number = std::to_string(i * 7919 % 9'000 / 2);
    const std::string id = "s/n=" + number + (i * 7919 % 2 == 0 ? "" : "/m=1") + (i % 3 == 0 ? "-" : "");
    details[id] = "first\n\n" + std::to_string(i) + std::string("\0\xff", 2);
    table.put({.case_id = id, .status = Status::error, .detail = details[id]});
  }
  ASSERT_EQ(table.size(), details.size());
  auto wanted = details.begin();
  for (const auto& [id, result] : table) {
    ASSERT_EQ(std::tie(id, result.detail), std::tie(wanted->first, wanted->second));
    ASSERT_TRUE(table.contains(id) && !table.contains(id + "/"));
    ++wanted;
  }
}

}  // namespace
}  // namespace rankdiff
