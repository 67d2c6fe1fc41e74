#include "harness/session/cell_list.h"

#include <gmock/gmock.h>

namespace rankdiff {
namespace {

TEST(CellList, GivesEachCellOnlyTheArgumentsThatSelectItsCases) {
  const Config config{.builds = {{.python = "python3"}},
                      .backends = {"gloo"},
                      .drivers = {"torch"},
                      .cases = {"collective/world=2/op=all_reduce", "collective/world=3/op=broadcast"}};
  EXPECT_EQ(list_cells({config}),
            (Strings{"collective torch gloo 2 --case=collective/world=2/op=all_reduce",
                     "collective torch gloo 3 --case=collective/world=3/op=broadcast"}));
}

TEST(CellList, TheUsersOwnCasesNeedADriverThatRunsThem) {
  Config config{
      .builds = {{.python = "python3"}}, .backends = {"gloo"}, .drivers = {"torch"}, .selectors = {"user"}};
  config.code.cases = {"mine.py"};
  EXPECT_EQ(list_cells({config}), Strings{"user torch gloo any user"});
  config.drivers = {"libtorch"};
  EXPECT_THROW(list_cells({config}), UsageError);
}

}  // namespace
}  // namespace rankdiff
