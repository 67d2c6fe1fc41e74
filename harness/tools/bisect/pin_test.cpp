#include "harness/tools/bisect/pin.h"

#include <gtest/gtest.h>

namespace rankdiff {
namespace {

TEST(Pin, LeavesOutTheBadAndTheUntested) {
  const Boundaries fixed{.last_good = 0, .first_bad = 2, .last_bad = 2, .fixed = 3};
  EXPECT_EQ(pin_round(fixed, {"2.1.0", "2.2.0", "2.3.0", "2.4.0"}), "!=2.2.0,!=2.3.0");
  const Boundaries open{.last_good = 0, .first_bad = 2, .last_bad = 2};
  EXPECT_EQ(pin_round(open, {"2.1.0", "2.2.0", "2.3.0"}), "<2.2.0");
  EXPECT_EQ(pin_round(open, {"2.1.0", "", "2.3.0"}), "<=2.1.0");
}

TEST(Pin, IsEmptyWhereVersionsDoNotTellTheBuildsApart) {
  EXPECT_EQ(pin_round({.last_good = 0, .first_bad = 1, .last_bad = 1}, {"2.1.0", "2.1.0"}), "");
}

}  // namespace
}  // namespace rankdiff
