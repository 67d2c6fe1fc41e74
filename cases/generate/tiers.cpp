#include "cases/generate/tiers.h"

#include <fmt/format.h>

#include <algorithm>
#include <sstream>
#include <unordered_set>

#include "cases/generate/pairwise.h"
#include "cases/model/error.h"

namespace rankdiff {
namespace {

// Pairs and crossings are generated over these, plainest first. Larger worlds are slow, and get samples only.
std::vector<int> core_worlds() { return {2, 3, 4, 1}; }
constexpr int kWideSmokeSamples = 40;

Strings tier_names() { return {"smoke", "nightly", "full"}; }

bool read_point(std::istream& cover, Picks& picks) {
  for (std::size_t& value : picks.values) cover >> value;
  return !cover.fail();
}

class Collector {
 public:
  Collector(const Suite& suite, const std::vector<int>& worlds) : suite_(suite), worlds_(worlds) {}

  void add(const Picks& picks) { add({suite_.name, picks.settings()}); }

  void add_listed(Listing::Part part, std::uint64_t seed = 0) {
    for (const int world : worlds_) suite_.list({part, world, seed}, [&](const CaseId& id) { add(id); });
  }

  void add(const CaseId& id) {
    const auto world = static_cast<int>(roles_.world_of(id).value_or(0));
    if (world != 0 && std::ranges::count(worlds_, world) == 0) return;
    try {
      Case c(suite_, id.settings);
      if (std::ranges::count(worlds_, c.world()) > 0 && seen_.insert(c.id()).second)
        cases_.push_back(std::move(c));
    } catch (const UsageError& error) {
      if (world > worlds_of(Tier::full).back()) return;  // beyond the suite's limits
      throw std::logic_error(fmt::format("the generated id {} is invalid: {}", to_string(id), error.what()));
    }
  }

  void add_samples(const Space& space, int count, const std::string& stream) {
    Random random(stable_hash(suite_.name + "/" + stream));
    const Space firm = without(space, space.fragile);
    for (int i = 0; i < count && !firm.factors.empty(); ++i) {
      if (const std::optional<Picks> picks = sample(firm, random)) add(*picks);
    }
  }

  std::vector<Case> take() { return std::move(cases_); }

 private:
  const Suite& suite_;
  KeyRoles roles_ = suite_.roles();
  const std::vector<int>& worlds_;
  std::unordered_set<std::string> seen_;
  std::vector<Case> cases_;
};

}  // namespace

Tier tier_named(std::string_view name) {
  const Strings names = tier_names();
  if (!contains(names, name))
    throw UsageError(fmt::format("there is no tier '{}'; {}", name, hint(name, names)));
  return static_cast<Tier>(std::ranges::find(names, name) - names.begin());
}

std::string name_of(Tier tier) { return tier_names().at(static_cast<std::size_t>(tier)); }

std::vector<int> worlds_of(Tier tier) {
  if (tier == Tier::smoke) return {1, 2, 3, 4};
  if (tier == Tier::nightly) return {1, 2, 3, 4, 8};
  return {1, 2, 3, 4, 5, 6, 7, 8};
}

std::string pair_cover_of(const Suite& suite) {
  const Space core = suite.space(core_worlds());
  std::vector<Picks> crossed;
  for (const Crossing& crossing : core.smoke)
    cross(core, crossing, [&](const Picks& picks) { crossed.push_back(picks); });
  std::string text;
  cover_pairs(core, crossed,
              [&](const Picks& picks) { text += fmt::format("{}\n", fmt::join(picks.values, " ")); });
  return text;
}

std::vector<Case> listed_cases(const Suite& suite, Tier tier, const std::vector<int>& worlds,
                               std::optional<std::uint64_t> seed, const PairCovers& covers) {
  Collector collector(suite, worlds);
  const Visit add = [&](const Picks& picks) { collector.add(picks); };
  const Space core = suite.space(core_worlds());

  for (const Crossing& crossing : core.smoke) cross(core, crossing, add);
  const auto found = covers.find(suite.name);
  std::istringstream cover(found != covers.end() ? found->second : pair_cover_of(suite));
  for (Picks picks(core); !core.factors.empty() && read_point(cover, picks);) add(picks);
  if (tier != Tier::smoke) {
    for (const Crossing& crossing : core.nightly) cross(core, crossing, add);
    collector.add_samples(core, core.nightly_samples, "nightly");
  }
  if (seed)
    collector.add_samples(core, core.nightly_samples / (tier == Tier::smoke ? 50 : 5), std::to_string(*seed));

  for (const int world : worlds) {
    if (world <= std::ranges::max(core_worlds())) continue;
    const Space wide = suite.space({world});
    const int count =
        tier == Tier::smoke ? std::min(kWideSmokeSamples, wide.wide_samples) : wide.wide_samples;
    collector.add_samples(wide, count, fmt::format("w{}", world));
    if (seed) collector.add_samples(wide, count / 4, fmt::format("w{}/{}", world, *seed));
  }
  collector.add_listed(Listing::Part::smoke);
  if (tier != Tier::smoke) collector.add_listed(Listing::Part::nightly);
  if (seed) collector.add_listed(Listing::Part::seeded, *seed);
  return collector.take();
}

void for_each_exhaustive_case(const Suite& suite, int world, const std::function<void(const Case&)>& visit) {
  const Space space = suite.space({world});
  if (!space.factors.empty())
    cross(space, space.full, [&](const Picks& picks) { visit(Case(suite, picks.settings())); });
  suite.list({Listing::Part::full, world}, [&](const CaseId& id) { visit(Case(suite, id.settings)); });
}

}  // namespace rankdiff
