// Which cases each tier generates.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "cases/core/suite.h"

namespace rankdiff {

enum class Tier { smoke, nightly, full };

// Throws UsageError.
Tier tier_named(std::string_view name);
std::string name_of(Tier tier);

// The world sizes that a tier covers unless others are asked for.
std::vector<int> worlds_of(Tier tier);

// By suite, the points that cover its pairs, as `pair_cover_of` gives them. Finding them takes seconds, so
// the program is built with them.
using PairCovers = std::map<std::string, std::string>;

// A line for each point: the index of each factor's value.
std::string pair_cover_of(const Suite& suite);

// The part of a tier that is held in memory: all of smoke and nightly, and the nightly part of full. Each
// tier holds the one before it. The cases of one world size do not depend on which others are asked for.
std::vector<Case> listed_cases(const Suite& suite, Tier tier, const std::vector<int>& worlds,
                               std::optional<std::uint64_t> seed, const PairCovers& covers = {});

// The exhaustive part of `full` for one world size, a case at a time.
void for_each_exhaustive_case(const Suite& suite, int world, const std::function<void(const Case&)>& visit);

}  // namespace rankdiff
