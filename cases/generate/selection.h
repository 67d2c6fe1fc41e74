// The cases that a command works on: those named outright, and those of a tier that pass the selectors.
#pragma once

#include <map>

#include "cases/generate/tiers.h"

namespace rankdiff {

struct Share {
  std::uint64_t index = 1;  // from 1
  std::uint64_t count = 1;

  [[nodiscard]] bool holds(std::string_view case_id) const;
  // The `part`th, from 0, of this many equal parts of it.
  [[nodiscard]] Share cut(std::uint64_t part, std::uint64_t parts) const {
    return {index + part * count, count * parts};
  }
};

// "K/N". Throws UsageError.
Share parse_share(std::string_view text);

// Throws UsageError.
CaseId parse_selector(const std::string& text);

// The cases that one driver can run.
struct Coverage {
  std::string driver;
  Strings suites;
  bool (*admits)(const Case&) = nullptr;  // if not all of them

  [[nodiscard]] bool covers(const Case& c) const {
    return contains(suites, c.suite().name) && (admits == nullptr || admits(c));
  }
};

// Throws UsageError unless one of the drivers can run the case.
void require_covered(const Case& c, const std::vector<Coverage>& drivers);

struct Request {
  Strings selectors;
  Strings cases;
  Tier tier = Tier::smoke;
  std::vector<int> worlds;  // empty: the tier's, and those that cases and selectors name
  std::optional<std::uint64_t> seed;
  Share share;
  std::vector<Coverage> drivers;  // only what one of them can run is selected; if empty, everything
  Strings user_cases;             // they belong to every tier
  PairCovers pair_covers;         // those that it lacks are searched for
};

class Selection {
 public:
  // Throws UsageError if an id or selector is malformed, or if a selector matches nothing.
  explicit Selection(const Request& request);

  // Keeps what these drivers can run, of what the request's could. Throws UsageError as above.
  void narrow_to(std::vector<Coverage> drivers);

  // The number of cases at each world size that has any.
  [[nodiscard]] const std::map<int, std::size_t>& counts() const { return counts_; }

  // Cases that share a set-up come together, and compiled ones that need ranks of their own come last.
  void for_each(int world, const std::function<void(const Case&)>& visit) const;

  // The same, without the exhaustive part of `full`.
  void for_each_listed(int world, const std::function<void(const Case&)>& visit) const;

  // Whether the selectors take in the suite, and whether they and the shard would take such a case.
  [[nodiscard]] bool wants(const Suite& suite) const;
  [[nodiscard]] bool admits(const Case& c) const { return is_selected(c) && request_.share.holds(c.id()); }

 private:
  struct Selector {
    std::string text;
    CaseId pattern;

    [[nodiscard]] bool matches(const Case& c) const;
  };

  void for_each_exhaustive(int world, const std::function<void(const Case&)>& visit) const;
  [[nodiscard]] bool is_selected(const Case& c) const;
  // A selector that names a key also takes the cases that `smoke` leaves to `nightly`.
  [[nodiscard]] bool is_spared(const Case& c) const;
  [[nodiscard]] bool is_due(const Case& c) const;
  void count_cases();

  Request request_;
  std::vector<Selector> selectors_;
  std::vector<int> tier_worlds_;
  std::map<int, std::vector<Case>> listed_;
  std::map<int, std::size_t> counts_;
};

}  // namespace rankdiff
