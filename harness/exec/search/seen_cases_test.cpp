#include "harness/exec/search/seen_cases.h"

#include <gtest/gtest.h>

#include <string>

namespace rankdiff {
namespace {

TEST(SeenCases, ForgetsNoCaseAndTellsAlikeIdsApart) {
  constexpr int kCases = 100000;
  SeenCases seen;
  const auto count_new = [&] {
    int count = 0;
    for (int i = 0; i < kCases; ++i) count += seen.add("collective/seed=" + std::to_string(i)) ? 1 : 0;
    return count;
  };
  EXPECT_EQ(count_new(), kCases);
  EXPECT_EQ(count_new(), 0);
}

}  // namespace
}  // namespace rankdiff
