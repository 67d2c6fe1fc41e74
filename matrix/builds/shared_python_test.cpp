#include "matrix/builds/shared_python.h"

#include <gmock/gmock.h>

namespace rankdiff {
namespace {

// It prefers the first of those that it supports.
PythonChoices supporting(const Strings& supported, const Strings& installed = {}) {
  return {false, installed, [=] { return supported.empty() ? "" : supported[0]; },
          [=](const std::string& python) { return contains(supported, python); }};
}

PythonChoices fixed_at(const std::string& python) { return {true, {python}}; }

const Strings kAnyPython = {"3.11", "3.12", "3.13"};

TEST(SharedPython, ABuildThatTakesAnyFollowsOneThatDoesNot) {
  EXPECT_EQ(choose_shared_python({supporting(kAnyPython), supporting({"3.13"})}), "3.13");
  EXPECT_EQ(choose_shared_python({supporting(kAnyPython, {"3.11"}), supporting({"3.13"}, {"3.13"})}), "3.13");
  EXPECT_EQ(choose_shared_python({supporting(kAnyPython, {"3.11"}), fixed_at("3.12")}), "3.12");
}

TEST(SharedPython, MayBeOneThatNoBuildPrefers) {
  EXPECT_EQ(choose_shared_python({supporting({"3.13", "3.10"}), supporting({"3.12", "3.10"})}), "3.10");
}

TEST(SharedPython, AsksNothingIfAllAreInstalledWithOne) {
  // Calling either of the empty functions would throw.
  EXPECT_EQ(choose_shared_python({{false, {"3.11", "3.13"}}, {false, {"3.13"}}}), "3.13");
  EXPECT_EQ(choose_shared_python({{false, {"3.11", "3.13"}}, {false, {"3.11", "3.13"}}, fixed_at("3.13")}),
            "3.13");
}

TEST(SharedPython, SuitsMostWhereNoneSuitsAll) {
  EXPECT_EQ(choose_shared_python({fixed_at("3.9"), supporting({"3.13"}), supporting(kAnyPython)}), "3.13");
  EXPECT_EQ(choose_shared_python({supporting({}), supporting(kAnyPython), supporting({"3.12"})}), "3.12");
  EXPECT_EQ(choose_shared_python({supporting({}), supporting({})}), "");
}

}  // namespace
}  // namespace rankdiff
