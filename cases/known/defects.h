// Known upstream defects, as data: when they occur, in which releases, and how they look.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cases/model/condition.h"
#include "cases/model/result.h"
#include "cases/model/version.h"

namespace rankdiff {

struct KnownDefect {
  std::string id;  // also names its stand-alone script
  std::string title;
  std::string reason;
  std::string link;
  std::vector<Condition> when;  // any one of them
  std::optional<Release> since;
  std::optional<Release> fixed;
  std::vector<Status> statuses;
  Strings symptoms;  // a failure's symptom must contain one of them

  [[nodiscard]] bool affects(const Release& release) const;
  [[nodiscard]] bool covers(const Traits& traits) const;
  [[nodiscard]] bool looks_like(const Result& result) const;
};

// Throws UsageError, naming `origin`.
std::vector<KnownDefect> parse_known_defects(const std::string& toml, const std::string& origin);

// Those that ship with rankdiff.
const std::vector<KnownDefect>& shipped_defects();

// The first defect that explains the failure, or null. `traits` include the cell's backend.
const KnownDefect* explain_failure(const std::vector<KnownDefect>& defects, const Result& result,
                                   const Traits& traits, const Release& release);

}  // namespace rankdiff
