#include "harness/triage/suspect_ranking.h"

#include <gmock/gmock.h>

namespace rankdiff {
namespace {

// The function that begins at line N has the changed lines N+1 and N+2.
Strings ranked_names(const std::string& failing, const Strings& passing) {
  const std::vector<SourceChange> changes = {
      {"f.py", "a", 10, {11, 12}}, {"f.py", "b", 20, {21, 22}}, {"f.py", "c", 30, {31, 32}}};
  const auto trace = [](const std::string& lines) {
    std::string text;
    for (const std::string& line : split(lines, ' '))
      text += (line.ends_with('0') ? "call f.py:" : "line f.py:") + line + "\n";
    return LineTrace(text);
  };
  std::vector<LineTrace> neighbours;
  std::ranges::transform(passing, std::back_inserter(neighbours), trace);
  Strings names;
  for (const Suspect& suspect : rank_suspects(changes, trace(failing), neighbours))
    names.push_back(suspect.name);
  return names;
}

TEST(Suspects, AreOnlyFunctionsThatTheCaseEnters) {
  EXPECT_EQ(ranked_names("20 21", {"10 11"}), Strings{"b"});
}

TEST(Suspects, ThoseThatNoNeighbourEntersComeFirst) {
  EXPECT_EQ(ranked_names("10 11 20 21 30 31", {"20 21 30 31", "30 31"}), (Strings{"a", "b", "c"}));
}

TEST(Suspects, ALineThatOnlyTheCaseRunsCountsInAFunctionThatAllEnter) {
  EXPECT_EQ(ranked_names("10 11 12 20 21", {"10 11 20 21"}), (Strings{"a", "b"}));
}

TEST(Suspects, AmongEqualsTheLastToBeReachedLeads) {
  EXPECT_EQ(ranked_names("10 11 30 31 20 21 30 31", {}), (Strings{"b", "c", "a"}));
}

TEST(Suspects, AFunctionWhoseChangesNeverRanComesLast) {
  EXPECT_EQ(ranked_names("10 11 20 25", {"10 11"}), (Strings{"a", "b"}));
}

}  // namespace
}  // namespace rankdiff
