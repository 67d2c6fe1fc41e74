#include "harness/tools/bisect/search.h"

#include <gmock/gmock.h>

#include <set>

#include "harness/tools/bisect/outcome.h"

namespace rankdiff {
namespace {

// A row such as "gg?bb": good, untestable, bad. Gives the boundaries as "last good, first bad, fixed".
std::string outcome(const std::string& row, std::size_t most_tests = SIZE_MAX) {
  std::set<std::size_t> asked;
  const Boundaries found = find_boundaries(row.size(), [&](std::size_t index) {
    EXPECT_TRUE(asked.insert(index).second);
    return row.at(index) == 'g' ? Health::good : row[index] == 'b' ? Health::bad : Health::untested;
  });
  EXPECT_LE(asked.size(), most_tests);
  const auto spell = [](std::optional<std::size_t> index) { return index ? std::to_string(*index) : "-"; };
  return found.tested_any ? spell(found.last_good) + " " + spell(found.first_bad) + " " + spell(found.fixed)
                          : "untested";
}

TEST(Bisect, FindsEveryBoundaryInFewTests) {
  for (std::size_t first = 1; first < 64; ++first)
    EXPECT_EQ(outcome(std::string(first, 'g') + std::string(64 - first, 'b'), 8),
              std::to_string(first - 1) + " " + std::to_string(first) + " -");
}

TEST(Bisect, FindsABreakThatCameAndWent) {
  EXPECT_EQ(outcome("gbg"), "0 1 2");
  EXPECT_EQ(outcome("ggggggbbgg"), "5 6 8");
  EXPECT_EQ(outcome("gbgggggggg"), "0 1 2");
}

TEST(Bisect, StepsRoundBuildsThatCannotBeTested) {
  EXPECT_EQ(outcome("?g?g??bb?"), "3 6 -");
  EXPECT_EQ(outcome("g???b?g"), "0 4 6");
  EXPECT_EQ(outcome("???"), "untested");
}

TEST(Bisect, SaysWhenThereIsNoBoundary) {
  EXPECT_EQ(outcome("ggg"), "- - -");
  EXPECT_EQ(outcome("b"), "- 0 -");
  EXPECT_EQ(outcome("?bbg"), "- 1 3");
}

// The builds are called a, b, c and so on.
std::pair<std::string, ExitCode> said_of(const std::string& row) {
  const Boundaries found = find_boundaries(row.size(), [&](std::size_t index) {
    return row.at(index) == 'g' ? Health::good : row[index] == 'b' ? Health::bad : Health::untested;
  });
  Strings names;
  while (names.size() < row.size()) names.emplace_back(1, static_cast<char>('a' + names.size()));
  return {outcome_in_words(found, names), exit_code_of(found, row.size())};
}

TEST(Bisect, PassesOnlyIfTheNewestBuildWasTested) {
  EXPECT_EQ(said_of("?g?g").second, ExitCode::ok);
  EXPECT_EQ(said_of("gg??").second, ExitCode::not_run);
  EXPECT_EQ(said_of("gg??").first,
            "INCOMPLETE  no build up to b fails\n  not checked c, d, which could not be tested\n");
  EXPECT_EQ(said_of("gb?").second, ExitCode::failures);
}

TEST(Bisect, NamesARangeAcrossBuildsThatCouldNotBeTested) {
  EXPECT_EQ(said_of("gb").first, "FIRST BAD   b\n  last good   a\n");
  EXPECT_EQ(said_of("g?b?g").first,
            "FIRST BAD   one of b to c\n  last good   a\n  not checked b, which could not be tested\n"
            "  fixed in    one of d to e\n  not checked d, which could not be tested\n");
}

}  // namespace
}  // namespace rankdiff
