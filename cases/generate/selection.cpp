#include "cases/generate/selection.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <unordered_set>

#include "cases/core/notation.h"
#include "cases/core/random.h"
#include "cases/generate/smoke_choice.h"
#include "cases/model/error.h"
#include "cases/suites/catalog.h"

namespace rankdiff {
namespace {

std::optional<double> world_named_by(const CaseId& pattern) {
  return suite_named(pattern.suite).roles().world_of(pattern);
}

bool is_covered(const Case& c, const std::vector<Coverage>& drivers) {
  return drivers.empty() ||
         std::ranges::any_of(drivers, [&](const Coverage& driver) { return driver.covers(c); });
}

// Planning takes time, so it asks only where the answer can be yes.
bool ends_the_live_ranks(const Case& c) {
  return c.gives("compile") && std::ranges::count(c.suite().plan(c, {}).steps, Step::on_new_ranks) > 0;
}

// "; the driver nccl runs only parts of collective, nccl"
std::string limits_of(const std::vector<Coverage>& drivers) {
  std::string text;
  for (const Coverage& driver : drivers)
    text += fmt::format("; --driver {} runs only {}{}", driver.driver,
                        driver.admits != nullptr ? "parts of " : "", join(driver.suites, ", "));
  return text;
}

}  // namespace

CaseId parse_selector(const std::string& text) {
  try {
    CaseId pattern = parse_case_id(text.ends_with('/') ? text.substr(0, text.size() - 1) : text);
    const Suite& suite = suite_named(pattern.suite);
    for (Setting& setting : pattern.settings) setting.second = suite.normalize(setting);
    return pattern;
  } catch (const UsageError& error) {
    throw UsageError(fmt::format("malformed selector '{}': {}", text, error.what()));
  }
}

void require_covered(const Case& c, const std::vector<Coverage>& drivers) {
  if (!is_covered(c, drivers))
    throw UsageError(fmt::format("case '{}' needs another driver{}", c.id(), limits_of(drivers)));
}

Share parse_share(std::string_view text) {
  const Strings parts = split(text, '/');
  const std::int64_t index = parse_integer(parts[0]).value_or(0);
  const std::int64_t count = parts.size() == 2 ? parse_integer(parts[1]).value_or(0) : 0;
  if (index < 1 || index > count)
    throw UsageError(fmt::format("bad shard '{}': use K/N with K from 1 to N", text));
  return {static_cast<std::uint64_t>(index), static_cast<std::uint64_t>(count)};
}

bool Selection::Selector::matches(const Case& c) const {
  return c.suite().name == pattern.suite &&
         std::ranges::all_of(pattern.settings,
                             [&](const Setting& setting) { return c[setting.first] == setting.second; });
}

Selection::Selection(const Request& request) : request_(request) {
  const std::vector<int> usual = request.worlds.empty() ? worlds_of(request.tier) : request.worlds;
  std::set<int> worlds(usual.begin(), usual.end());
  for (const std::string& text : request.selectors) {
    selectors_.push_back({text, parse_selector(text)});
    const std::optional<double> named = world_named_by(selectors_.back().pattern);
    if (named && request.worlds.empty()) worlds.insert(static_cast<int>(*named));
  }
  if (request.cases.empty() || !selectors_.empty()) tier_worlds_.assign(worlds.begin(), worlds.end());

  std::unordered_set<std::string> seen;
  const auto keep = [&](Case c) {
    if (seen.insert(c.id()).second) listed_[c.world()].push_back(std::move(c));
  };
  for (const std::string& id : request.cases) {
    Case c = parse_case(id);
    if (!request.worlds.empty() && !worlds.contains(c.world())) {
      throw UsageError(
          fmt::format("case '{}' needs world size {}, which is not among those selected", id, c.world()));
    }
    keep(std::move(c));
  }
  for (const std::string& id : wants(suite_named(kUserSuite)) ? request.user_cases : Strings{}) {
    Case c = parse_case(id);
    const bool is_matched =
        selectors_.empty() ||
        std::ranges::any_of(selectors_, [&](const Selector& selector) { return selector.matches(c); });
    if (is_matched && (request.worlds.empty() || worlds.contains(c.world()))) keep(std::move(c));
  }
  for (const Suite& suite : suites()) {
    if (!wants(suite)) continue;
    for (Case& c : listed_cases(suite, request.tier, tier_worlds_, request.seed, request.pair_covers)) {
      if (is_selected(c) && !is_spared(c)) keep(std::move(c));
    }
  }

  for (auto& [world, cases] : listed_) {
    std::multimap<std::pair<bool, std::string>, Case> by_setup;
    for (Case& c : cases) {
      std::pair place(ends_the_live_ranks(c), c.setup());
      by_setup.emplace(std::move(place), std::move(c));
    }
    cases.clear();
    for (auto& [setup, c] : by_setup) cases.push_back(std::move(c));
  }
  for (const int world : tier_worlds_) listed_.try_emplace(world);
  count_cases();
}

void Selection::narrow_to(std::vector<Coverage> drivers) {
  request_.drivers = std::move(drivers);
  count_cases();
}

void Selection::count_cases() {
  for (const std::string& id : request_.cases) require_covered(parse_case(id), request_.drivers);
  counts_.clear();
  std::vector<Selector> unmatched = selectors_;
  std::set<std::string> limited;  // the selectors that match a case which no driver runs
  for (const auto& [size, cases] : listed_) {
    const auto count = [&, world = size](const Case& c) {
      if (!is_covered(c, request_.drivers)) {
        for (const Selector& selector : unmatched)
          if (selector.matches(c)) limited.insert(selector.text);
        return;
      }
      std::erase_if(unmatched, [&](const Selector& selector) { return selector.matches(c); });
      if (request_.share.holds(c.id())) ++counts_[world];
    };
    std::ranges::for_each(cases, count);
    for_each_exhaustive(size, count);
  }
  if (!unmatched.empty() && unmatched[0].pattern.suite == kUserSuite)
    throw UsageError(fmt::format(
        "selector '{}' matches none of your own cases, whose file --user-cases names", unmatched[0].text));
  if (!unmatched.empty()) {
    throw UsageError(
        fmt::format("selector '{}' matches no case of the {} tier{}{}", unmatched[0].text,
                    name_of(request_.tier), request_.worlds.empty() ? "" : " at the selected world sizes",
                    limited.contains(unmatched[0].text) ? limits_of(request_.drivers)
                                                        : "; try a larger tier, or name a case with --case"));
  }
  if (counts_.empty())
    throw UsageError(fmt::format("shard {}/{} holds none of the selected cases", request_.share.index,
                                 request_.share.count));
}

bool Selection::is_due(const Case& c) const {
  return request_.share.holds(c.id()) && is_covered(c, request_.drivers);
}

void Selection::for_each_listed(int world, const std::function<void(const Case&)>& visit) const {
  for (const Case& c : listed_.at(world)) {
    if (is_due(c)) visit(c);
  }
}

void Selection::for_each(int world, const std::function<void(const Case&)>& visit) const {
  for_each_listed(world, visit);
  for_each_exhaustive(world, [&](const Case& c) {
    if (is_due(c)) visit(c);
  });
}

void Selection::for_each_exhaustive(int world, const std::function<void(const Case&)>& visit) const {
  const auto covers = [&](const std::vector<int>& worlds) { return std::ranges::count(worlds, world) > 0; };
  if (request_.tier != Tier::full || !covers(tier_worlds_) || !covers(worlds_of(Tier::full))) return;
  std::unordered_set<std::string_view> listed;
  for (const Case& c : listed_.at(world)) listed.insert(c.id());
  for (const Suite& suite : suites()) {
    if (!wants(suite)) continue;
    for_each_exhaustive_case(suite, world, [&](const Case& c) {
      if (is_selected(c) && !listed.contains(c.id())) visit(c);
    });
  }
}

bool Selection::wants(const Suite& suite) const {
  const auto names_it = [&](const Selector& selector) { return selector.pattern.suite == suite.name; };
  const auto runs_it = [&](const Coverage& driver) { return contains(driver.suites, suite.name); };
  if (tier_worlds_.empty()) return false;
  if (!selectors_.empty()) return std::ranges::any_of(selectors_, names_it);
  return request_.drivers.empty() || std::ranges::any_of(request_.drivers, runs_it);
}

bool Selection::is_selected(const Case& c) const {
  // A world size that one selector brings in is not the others' too.
  const bool usual = !request_.worlds.empty() || std::ranges::count(worlds_of(request_.tier), c.world()) > 0;
  return selectors_.empty() || std::ranges::any_of(selectors_, [&](const Selector& selector) {
           return selector.matches(c) && (usual || world_named_by(selector.pattern));
         });
}

bool Selection::is_spared(const Case& c) const {
  return request_.tier == Tier::smoke && is_left_to_nightly(c.id()) &&
         std::ranges::none_of(selectors_, [&](const Selector& selector) {
           return !selector.pattern.settings.empty() && selector.matches(c);
         });
}

bool Share::holds(std::string_view case_id) const {
  return Random(stable_hash(case_id)).bits() % count == index - 1;
}

}  // namespace rankdiff
