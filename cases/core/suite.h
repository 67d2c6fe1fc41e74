// A suite says which keys its ids have, which cases its tiers generate, and what each case expects.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cases/core/plan.h"
#include "cases/core/random.h"
#include "cases/core/space.h"
#include "cases/model/condition.h"
#include "cases/model/key_roles.h"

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
  Role role = Role::option;
  bool always_printed = false;  // whether the canonical id has the key even at its default
  bool sets_up = false;         // whether cases must agree in it to share a group of ranks
  // For shrinking: the values worth trying in place of one, beside the default, and how elaborate a value is.
  std::function<Strings(const std::string&)> simpler = [](const std::string&) { return Strings(); };
  std::function<double(const std::string&)> weight = [](const std::string& value) {
    return static_cast<double>(value.size());
  };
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
  std::function<void(const Case&)> validate = [](const Case&) {};
  std::function<Plan(const Case&, const Conventions&)> plan;
  // It has no factors where the suite has no cases to combine.
  std::function<Space(const std::vector<int>& worlds)> space = [](const std::vector<int>&) {
    return Space{};
  };
  // Properties that follow from several keys, for conditions to use.
  std::function<Traits(const Case&)> derived_traits = [](const Case&) { return Traits{}; };
  // Ids worth trying in place of a case that fails: smaller ones, and the simpler calls that it is made of.
  // They need not be valid. Most suites need none: shrinking itself changes each key, drops the items of
  // lists and the dimensions of the mesh, and takes a second key along where that keeps the id valid.
  std::function<std::vector<CaseId>(const Case&)> variations = [](const Case&) {
    return std::vector<CaseId>{};
  };
  // Cases that are listed one by one, beside those of the space.
  std::function<void(const Listing&, const std::function<void(const CaseId&)>&)> list = [](const Listing&,
                                                                                           const auto&) {};
  std::vector<Revision> revisions;  // of the suite's rules, after the first
  // The names by which source code calls what a case tests, so that a finding can point to the user's calls.
  // If it is not set, that is the case's subject, or else the suite's name.
  std::function<Strings(const CaseId&)> calls;
  // Clauses on the derived traits, in words: "uneven=1" is "a shard is uneven".
  std::map<std::string, std::string> trait_phrases;
  // A failing case may shrink to one of a suite with a lower layer, which tests the calls that it is made of.
  int layer = 2;
  // Clauses on the derived traits without which little can go wrong, so that a title needs no more evidence
  // for them.
  Strings preconditions;
  // For a search in a suite without a space: a random case, if possible of the same call as the parent.
  std::function<std::optional<CaseId>(int world, const Case* parent, Random&)> draw;

  // Throws UsageError if there is no such key.
  [[nodiscard]] const Key& key(std::string_view key_name) const;
  [[nodiscard]] std::string normalize(const Setting& setting) const;
  [[nodiscard]] KeyRoles roles() const;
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
  // The function under test, where the suite has several, and else the suite.
  [[nodiscard]] const std::string& subject() const;
  // The elements of its shape; without one, the derived trait `elements`, or else the product of its sizes.
  [[nodiscard]] std::int64_t elements() const;
  // The value of the first key in this role, or null.
  [[nodiscard]] const std::string* value_for(Role role) const;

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
