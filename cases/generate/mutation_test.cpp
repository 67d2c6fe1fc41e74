#include "cases/generate/mutation.h"

#include <gtest/gtest.h>

#include <set>

#include "cases/suites/catalog.h"

namespace rankdiff {
namespace {

std::ptrdiff_t keys_that_differ(const Case& one, const Case& other) {
  return std::ranges::count_if(one.suite().keys,
                               [&](const Key& key) { return one[key.name] != other[key.name]; });
}

TEST(Mutation, MutantsAreNewIdsAndNearerToTheirParentThanOtherCases) {
  for (const char* name : {"collective", "redistribute", "train", "operator", "sequence"}) {
    const Mutator mutator(suite_named(name), 2);
    Random random(1);
    std::set<std::string> mutants;
    std::ptrdiff_t to_mutants = 0;
    std::ptrdiff_t to_strangers = 0;
    for (int i = 0; i < 60; ++i) {
      const std::optional<Case> parent = mutator.draw(nullptr, random);
      const std::optional<Case> stranger = mutator.draw(nullptr, random);
      const std::optional<Case> mutant = parent ? mutator.draw(&*parent, random) : std::nullopt;
      if (!parent || !stranger || !mutant) continue;
      EXPECT_EQ(parse_case(mutant->id()).world(), 2);
      if (mutant->id() != parent->id()) mutants.insert(mutant->id());
      to_mutants += keys_that_differ(*parent, *mutant);
      to_strangers += keys_that_differ(*parent, *stranger);
    }
    EXPECT_GT(mutants.size(), 15U) << name;
    EXPECT_LT(to_mutants, to_strangers) << name;
  }
}

}  // namespace
}  // namespace rankdiff
