#include "matrix/builds/variables.h"

#include <gtest/gtest.h>

namespace rankdiff {
namespace {

TEST(Variables, ValuesThatCouldBeSecretsAreHidden) {
  const Variables env = {
      {"HF_TOKEN", "abcd"}, {"URL", "https://abcd@host"}, {"BACKEND", "torch"}, {"KEY", ""}};
  EXPECT_EQ(without_values("torch sent abcd to https://abcd@host, then abcdabcd", env),
            "torch sent $HF_TOKEN to $URL, then $HF_TOKEN$HF_TOKEN");
}

TEST(Variables, AValueThatIsPartOfItsOwnNameIsHiddenOnce) {
  EXPECT_EQ(without_values("TOKEN", {{"MY_TOKEN", "TOKEN"}}), "$MY_TOKEN");
}

}  // namespace
}  // namespace rankdiff
