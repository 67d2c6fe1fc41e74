// Known defects, as data: when they occur, in which releases, and how they look.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cases/model/cell.h"
#include "cases/model/condition.h"
#include "cases/model/result.h"
#include "cases/model/version.h"

namespace rankdiff {

// One way in which a defect shows.
struct Signature {
  std::string pattern;  // for `mentions`
  Condition when;       // if not empty, it shows so only in these cases
};

struct KnownDefect {
  std::string id;  // of a shipped defect, also the name of its stand-alone script
  std::string title;
  std::string reason;
  std::string link;
  std::string example;          // its smallest known case
  std::vector<Condition> when;  // any one of them
  Strings drivers;              // through which it shows; if empty, any
  std::string package;          // what `since` and `fixed` are versions of, if not the framework
  std::optional<Release> since;
  std::optional<Release> fixed;
  std::vector<Status> statuses;
  std::vector<Signature> signatures;
  bool sparse = false;        // whether it is known that most cases under `when` pass
  bool sporadic = false;      // whether a case shows it in some runs only, as when it reads stray memory
  std::string file;           // the user's file, if it is not shipped
  std::string expires;        // the last day on which it counts, as 2027-01-31
  bool waives = false;        // whether a regression that it explains is let through
  Strings suites;             // in which it shows; if empty, any
  std::string detail;         // if set, a pattern that the result's detail must have too
  std::string same_cause_as;  // the id of another entry, in whose finding its failures are reported
  std::string way_round;      // the case nearest to `example` that passes

  [[nodiscard]] bool affects(const Build& build) const;
  [[nodiscard]] bool covers(const Traits& traits) const;
  [[nodiscard]] bool shows(Status status, const std::string& sign, const Traits& traits) const;
};

// The defect behind each sign of the result; or none, unless every sign has one. So a known defect does not
// hide a second fault in the same case. `traits` include the cell's.
std::vector<const KnownDefect*> defects_behind(const std::vector<KnownDefect>& defects, const Result& result,
                                               const Traits& traits, const Build& build);

// The first of those, or null. A waiver counts last, so that it lets nothing else through. An entry for
// another symptom of one cause gives way to the entry of that cause.
const KnownDefect* explain_failure(const std::vector<KnownDefect>& defects, const Result& result,
                                   const Traits& traits, const Build& build);

}  // namespace rankdiff
