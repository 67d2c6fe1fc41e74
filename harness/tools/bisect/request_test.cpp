#include "harness/tools/bisect/request.h"

#include <gmock/gmock.h>

#include "cases/model/testing.h"

namespace rankdiff {
namespace {

std::string complaint_about(const BisectRequest& request, std::size_t pythons = 1) {
  const Config config{.builds = std::vector<BuildSource>(
                          pythons, {.python = request.names_builds ? "env/python" : "python3"})};
  return complaint_of([&] { check_bisect_sources(config, request); });
}

TEST(BisectRequest, NamesItsBuildsInExactlyOneWay) {
  using testing::HasSubstr;
  EXPECT_THAT(complaint_about({}), HasSubstr("name the builds to search"));
  EXPECT_THAT(complaint_about({.releases = "torch", .wheels = "."}), HasSubstr("in one way"));
  EXPECT_THAT(complaint_about({.wheels = ".", .names_builds = true}), HasSubstr("in one way"));
  EXPECT_THAT(complaint_about({.checkout = "."}), HasSubstr("go together"));
  EXPECT_THAT(complaint_about({.checkout = ".", .build_command = "make"}), HasSubstr("needs --good"));
  EXPECT_THAT(complaint_about({.checkout = ".", .build_command = "make", .good = "v1"}),
              HasSubstr("needs one --python"));
  EXPECT_THAT(complaint_about({.good = "2.12", .names_builds = true}, 2), HasSubstr("do not apply"));
  EXPECT_NO_THROW(check_bisect_sources({.builds = {{.python = "python3"}}}, {.good = "2.12"}));
}

}  // namespace
}  // namespace rankdiff
