#include "cases/suites/operator/cover.h"

#include <gtest/gtest.h>

namespace rankdiff {
namespace {

constexpr Circumstance kRows = {1, 5, true};
constexpr Circumstance kColumns = {2, 5, true};
constexpr Circumstance kKeepdim = {3, 5};
constexpr Circumstance kUneven = {4, 5};
constexpr Circumstance kEmpty = {5, 5, false, true};

TEST(Cover, ACaseGainsOnlyForWhatNoOtherHasMet) {
  Cover cover;
  cover.add({kRows, kKeepdim});
  cover.add({kRows, kUneven});
  cover.add({kColumns, kKeepdim, kUneven});
  EXPECT_EQ(cover.gain_of({kRows, kKeepdim}), 0);
  EXPECT_EQ(cover.gain_of({kColumns, kUneven}), 0);
  EXPECT_GT(cover.gain_of({kRows, kKeepdim, kUneven}), 0);
}

TEST(Cover, NothingCountsWithoutAPlacement) { EXPECT_EQ(Cover().gain_of({kKeepdim, kUneven}), 0); }

TEST(Cover, AFragileCaseCountsOnlyForWhatMakesItSo) {
  Cover cover;
  cover.add({kRows, kKeepdim, kEmpty});
  EXPECT_GT(cover.gain_of({kRows, kKeepdim}), 0);
  EXPECT_EQ(cover.gain_of({kRows, kEmpty}), 0);
  EXPECT_EQ(cover.gain_of({kRows, kKeepdim, kEmpty}), 0);
}

}  // namespace
}  // namespace rankdiff
