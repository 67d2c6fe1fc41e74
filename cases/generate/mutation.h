// Draws cases without end, for `run --for`. They obey the same constraints as those of the tiers.
#pragma once

#include <optional>

#include "cases/core/random.h"
#include "cases/core/suite.h"

namespace rankdiff {

class Mutator {
 public:
  Mutator(const Suite& suite, int world);

  // A case that differs from the parent in a few keys, or any case without one. Nothing if this try failed,
  // or the suite has no such case.
  std::optional<Case> draw(const Case* parent, Random& random) const;

 private:
  [[nodiscard]] std::optional<CaseId> from_space(const Case* parent, Random& random) const;
  [[nodiscard]] std::optional<CaseId> from_suite(const Case* parent, Random& random) const;

  const Suite* suite_;
  int world_;
  Space space_;
};

}  // namespace rankdiff
