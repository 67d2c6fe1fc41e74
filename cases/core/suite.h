// A suite says which keys its ids have, which cases its tiers generate, and what each case expects.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cases/core/plan.h"
#include "cases/core/space.h"
#include "cases/model/case_id.h"
#include "cases/model/condition.h"

namespace rankdiff {

class Case;

// The value of a key that is not given, where the call has no such argument either.
inline constexpr std::string_view kNone = "none";

struct Key {
  std::string name;
  // The canonical spelling of a value. Throws UsageError with the cause.
  std::function<std::string(std::string_view)> normalize;
  // The default, which may depend on the keys before it.
  std::function<std::string(const Case&)> fallback;
  Strings choices;  // if its values are a list: all of them, the plainest first
};

// Asks for the cases that one part of a tier adds at one world size.
struct Listing {
  enum class Part { smoke, nightly, seeded, full };

  Part part = Part::smoke;
  int world = 1;
  std::uint64_t seed = 0;
};

// A change to a suite's rules. The status of a case that it touched is not compared with an earlier one.
struct Revision {
  std::string cases;              // a condition on those whose status it may have changed
  bool only_allows_more = false;  // if so, an earlier pass is still a pass, and is compared
};

struct Suite {
  std::string name;
  std::vector<Key> keys;  // in canonical order, which is fixed once released
  // Throws UsageError if the keys together describe no call.
  std::function<void(const Case&)> validate;
  std::function<Plan(const Case&, const Conventions&)> plan;
  // It has no factors where the suite has no cases to combine.
  std::function<Space(const std::vector<int>& worlds)> space = [](const std::vector<int>&) {
    return Space{};
  };
  // Properties that follow from several keys, for conditions to use.
  std::function<Traits(const Case&)> derived_traits = [](const Case&) { return Traits{}; };
  // Ids worth trying in place of a case that fails: smaller ones, and the simpler calls that it is made of.
  // They need not be valid. Changes to a single key are tried anyway.
  std::function<std::vector<CaseId>(const Case&)> variations = [](const Case&) {
    return std::vector<CaseId>{};
  };
  // Cases that are listed one by one, beside those of the space.
  std::function<void(const Listing&, const std::function<void(const CaseId&)>&)> list = [](const Listing&,
                                                                                           const auto&) {};
  std::vector<Revision> revisions;  // of the suite's rules, after the first
  // The names by which source code calls what a case tests, so that a finding can point to the user's calls.
  std::function<Strings(const CaseId&)> calls = [](const CaseId& id) { return Strings{subject_of(id)}; };
  // Clauses on the derived traits, in words: "uneven=1" is "a shard is uneven".
  std::map<std::string, std::string> trait_phrases;
  // A failing case may shrink to one of a suite with a lower layer, which tests the calls that it is made of.
  int layer = 2;

  // Throws UsageError if there is no such key.
  [[nodiscard]] const Key& key(std::string_view key_name) const;
  [[nodiscard]] std::string normalize(const Setting& setting) const;
};

// A valid id with every default filled in.
class Case {
 public:
  // Throws UsageError with the cause.
  Case(const Suite& suite, const std::vector<Setting>& settings);

  [[nodiscard]] const Suite& suite() const { return *suite_; }
  [[nodiscard]] const std::string& id() const { return id_; }
  [[nodiscard]] int world() const { return world_; }
  [[nodiscard]] Traits traits() const;

  // Cases with the same text here can share a mesh or a group.
  [[nodiscard]] std::string setup() const;

  [[nodiscard]] bool has(std::string_view key) const;
  [[nodiscard]] const std::string& operator[](std::string_view key) const;
  [[nodiscard]] bool gives(std::string_view key) const { return has(key) && (*this)[key] != kNone; }
  [[nodiscard]] int integer(std::string_view key) const;
  [[nodiscard]] bool flag(std::string_view key) const { return (*this)[key] == "1"; }
  [[nodiscard]] Shape shape() const;
  [[nodiscard]] DType dtype(std::string_view key = "dtype") const;
  [[nodiscard]] std::optional<DType> stated_dtype(std::string_view key) const;
  [[nodiscard]] Placements placements(std::string_view key) const;
  [[nodiscard]] std::optional<Placements> stated_placements(std::string_view key) const;

 private:
  const Suite* suite_;
  Strings values_;  // one for each of the suite's keys
  std::string id_;
  int world_ = 1;
};

// For `Suite::validate`.
void require(bool condition, std::string_view cause);

}  // namespace rankdiff
