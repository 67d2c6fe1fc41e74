// Finding points of a space that satisfy its constraints.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "cases/core/random.h"
#include "cases/core/space.h"

namespace rankdiff {

using Visit = std::function<void(const Picks&)>;

// The values to try for one factor, best first.
using Preference = std::function<std::vector<std::size_t>(const Picks&, std::size_t factor)>;

// The first point in the order of preference, or nothing if there is none.
std::optional<Picks> search(const Space& space, const Preference& preference);

// Visits the crossing's points one at a time, in constant memory.
void cross(const Space& space, const Crossing& crossing, const Visit& visit);

// A random point. Plain values are likelier than others, and isolated ones are rare.
std::optional<Picks> sample(const Space& space, Random& random);

}  // namespace rankdiff
