// The parameter space that a suite's generators walk: factors, each constrained by those before it.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "cases/model/case_id.h"
#include "cases/model/condition.h"
#include "cases/model/text.h"

namespace rankdiff {

// As a factor's value: leave the key out of the id.
inline constexpr std::string_view kOmitted = "-";

struct Space;

// The values picked so far. It notes which of them a constraint looks at, so that a search knows what to
// change.
class Picks {
 public:
  explicit Picks(const Space& space);

  // Omitted if the space has no such factor.
  [[nodiscard]] std::string_view operator[](std::string_view factor) const;
  [[nodiscard]] bool gives(std::string_view factor) const { return (*this)[factor] != kOmitted; }

  // The settings of the id. Factors "from.0" and "from.1" are joined into the one key "from".
  [[nodiscard]] std::vector<Setting> settings() const;

  std::vector<std::size_t> values;  // for each factor, an index into its values
  mutable std::uint64_t looked_at = 0;

 private:
  const Space* space_;
};

struct Factor {
  std::string name;
  Strings values;  // the plainest first
  std::function<bool(const Picks&, std::string_view value)> allows = [](const Picks&, std::string_view) {
    return true;
  };
  // Values that tend to end a case early, or are slow. They would hide what else the case covers, so
  // generators use them one at a time.
  Strings isolated;
  std::string refines;  // the factor whose isolated values this one's go with
  Strings degenerate;   // values under which little can go wrong, so that they count as isolated where each
                        // case matters
};

// Every combination of the named factors, each with all its values ("op") or some ("order=1|2").
// The other factors take their plainest value.
using Crossing = Strings;

struct Space {
  std::vector<Factor> factors;  // at most 64
  std::vector<Crossing> smoke;
  std::vector<Crossing> nightly;
  Crossing full;
  int nightly_samples = 0;
  // Two factors that together pick the function under test, if there are such. A fault lies in one function,
  // so each of their combinations is paired with every other value.
  std::pair<std::string, std::string> function;
  // Combinations that tend to end a case early. Crossings have them, and so does a plain case for each pair
  // that needs one. No other case does, since it would check little.
  std::vector<Condition> fragile;
  // Points that are too slow, or check too little, to cover pairs. Crossings and samples have them.
  std::vector<Condition> unpaired;
  int wide_samples = 150;  // in `nightly`, at each world size above 4
};

Space without(Space space, const std::vector<Condition>& conditions);

// A factor that is omitted unless the condition holds.
Factor factor_if(std::string name, Strings values, std::function<bool(const Picks&)> condition);

// Adds a constraint to the factor of this name.
void narrow(std::vector<Factor>& factors, std::string_view name,
            std::function<bool(const Picks&, std::string_view value)> allows);

// Leaves out the points that meet the condition.
void rule_out(std::vector<Factor>& factors, const Condition& condition);

// Leaves out the points that meet `when` but not `needs`.
void demand(std::vector<Factor>& factors, const Condition& when, const Condition& needs);

}  // namespace rankdiff
