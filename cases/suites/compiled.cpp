#include "cases/suites/compiled.h"

#include <fmt/core.h>

#include <set>

#include "cases/core/keys.h"
#include "cases/core/notation.h"
#include "cases/core/random.h"
#include "cases/model/error.h"
#include "cases/suites/catalog.h"

namespace rankdiff {
namespace compiled_cases {
namespace {

Strings compile_key_names() { return {"compile", "dynamic", "warmup"}; }

// Replicate and Partial change places. Their local tensors look alike, so only a guard on placements can
// tell.
Placement other_than(const Placement& placement, std::size_t ndim) {
  if (const auto* shard = std::get_if<Shard>(&placement)) {
    if (ndim > 1) return Shard{(positive_dim(shard->dim, ndim) + 1) % static_cast<int>(ndim)};
  }
  return placement == Placement{Replicate{}} ? Placement{Partial{}} : Placement{Replicate{}};
}

// The eager case on whose inputs the compiled function is called first.
Case warmup_of(const Case& c) {
  CaseId id{c.suite().name, {}};
  for (const Key& key : c.suite().keys) id.settings.emplace_back(key.name, c[key.name]);
  Shape shape = c.shape();
  if (c["warmup"] == "shape") {
    for (std::int64_t& extent : shape) extent += c.world();  // even shards stay even
    id = id.with("shape", spell_shape(shape));
  } else {
    const std::string key = c.has("from") ? "from" : "to";
    Placements placements = c.placements(key);
    for (Placement& placement : placements) placement = other_than(placement, shape.size());
    id = id.with(key, spell(placements));
  }
  return {c.suite(), id.without(compile_key_names()).without({"chain"}).settings};
}

void validate(const Case& c) {
  if (!c.gives("compile")) {
    for (const char* key : {"dynamic", "warmup"}) require_default(c, key, "compile=none");
    return;
  }
  require(order_of(c) < 2, "torch.compile has no double backward; use order=0 or order=1");
  if (!c.gives("warmup")) return;
  require(c["warmup"] != "shape" || !c.shape().empty(), "warmup=shape needs a shape with a dimension");
  require(c["warmup"] != "placements" || c.has("to") || c.has("from"),
          "warmup=placements needs a suite with the key from or to");
  try {
    warmup_of(c);
  } catch (const UsageError& error) {
    throw UsageError(fmt::format("in the first call of warmup={}, {}", c["warmup"], error.what()));
  }
}

void add_warmup(Plan& plan, const Case& warmup, const Conventions& conventions) {
  const Plan first = warmup.suite().plan(warmup, conventions);
  for (std::size_t rank = 0; rank < first.buffers.size(); ++rank) {
    for (Buffer buffer : first.buffers[rank]) {
      if (buffer.name.starts_with("gradient")) continue;
      buffer.name = "warmup_" + buffer.name;
      plan.buffers[rank].push_back(std::move(buffer));
    }
  }
  for (const auto& [name, argument] : first.arguments) plan.arguments["warmup_" + name] = argument;
  plan.arguments["warmup_shape"] = warmup.shape();
  for (const AllowedRefusal& allowed : first.allowed_refusals) plan.allowed_refusals.push_back(allowed);
  plan.must_refuse_if(!first.must_refuse.empty(), first.must_refuse);
}

Plan as_compiled(Plan plan, const Case& c, const Conventions& conventions) {
  if (c.gives("warmup")) add_warmup(plan, warmup_of(c), conventions);
  for (AllowedRefusal& allowed : plan.allowed_refusals) allowed.after.clear();  // J2
  for (int rank = 0; rank < c.world() && plan.must_refuse.empty(); ++rank) {
    if (!plan.buffers[rank].empty()) plan.checks.push_back({"is_compiled", "J1", FactCheck{rank, "True"}});
  }
  plan.slowness = c["compile"] == "inductor" ? 10 : 3;
  return plan;
}

// The case in eager mode, and each of its simpler calls both eager and compiled.
std::vector<CaseId> variations(std::vector<CaseId> ids, const Case& c) {
  for (const CaseId& id : std::vector(ids)) {
    if (id.find("compile") == nullptr)
      ids.push_back(
          id.with("compile", c["compile"]).with("dynamic", c["dynamic"]).with("warmup", c["warmup"]));
  }
  ids.push_back(parse_case_id(c.id()).without(compile_key_names()));
  return ids;
}

using Pairs = std::set<std::pair<Setting, Setting>>;

Pairs new_pairs(const CaseId& id, const Pairs& met) {
  Pairs pairs;
  for (auto a = id.settings.begin(); a != id.settings.end(); ++a) {
    for (auto b = a + 1; b != id.settings.end(); ++b) {
      if (!met.contains({*a, *b})) pairs.emplace(*a, *b);
    }
  }
  return pairs;
}

// A case that may be refused tends to end before it has compiled anything.
bool is_worth_compiling(const CaseId& id) {
  try {
    const Case c(suite_named(id.suite), id.settings);
    const Plan plan = c.suite().plan(c, {});
    return plan.allowed_refusals.empty() && plan.must_refuse.empty();
  } catch (const UsageError&) {
    return false;
  }
}

CaseId random_id(const std::string& suite, const std::vector<Setting>& choices, Random& random) {
  CaseId id{suite, {}};
  for (const auto& [key, text] : choices) {
    const Strings values = split(text, '|');
    id.settings.emplace_back(key, values[random.below(std::ssize(values))]);
  }
  const bool is_forward = id.find("order") != nullptr && *id.find("order") == "0";
  for (auto& [key, value] : id.settings) {
    if (is_forward && contains({"grad", "incoming", "backward_dtype"}, key)) value = kOmitted;
  }
  return id;
}

// Each case is the best of some random ones.
void list(const std::string& suite, CompiledSample sample, const std::function<void(const CaseId&)>& visit) {
  constexpr int kCandidates = 24;
  sample.choices.insert(sample.choices.end(), {{"dynamic", "0|1"}, {"warmup", "none|shape|placements"}});
  Random random(stable_hash(to_string({suite, sample.choices})) + static_cast<int>(sample.part));
  Pairs met;
  for (int made = 0, rounds = 0; made < sample.count && rounds < 10 * sample.count; ++rounds) {
    CaseId best;
    Pairs most;
    for (int i = 0; i < kCandidates; ++i) {
      CaseId id = random_id(suite, sample.choices, random);
      Pairs pairs = new_pairs(id, met);
      std::erase_if(id.settings, [](const Setting& setting) { return setting.second == kOmitted; });
      if ((best.suite.empty() || pairs.size() > most.size()) && is_worth_compiling(id)) {
        best = std::move(id);
        most = std::move(pairs);
      }
    }
    if (best.suite.empty()) continue;
    met.merge(most);
    visit(best);
    ++made;
  }
}

// "R|S0" gives "R,R|R,S0|S0,R|S0,S0".
std::string on_two_dims(const std::string& choices) {
  Strings pairs;
  for (const std::string& first : split(choices, '|')) {
    for (const std::string& second : split(choices, '|'))
      pairs.push_back(first == kOmitted || second == kOmitted ? std::string(kOmitted)
                                                              : join({first, second}, ","));
  }
  return join(pairs, "|");
}

}  // namespace
}  // namespace compiled_cases

Suite with_compiled_cases(Suite suite, std::vector<CompiledSample> samples) {
  // The first compilation of a rank imports for seconds, so compiled cases share their ranks.
  suite.keys = joined({suite.keys,
                       {setup_key(choice_key("compile", {"none", "aot_eager", "inductor"})),
                        flag_key("dynamic"), choice_key("warmup", {"none", "shape", "placements"})}});
  suite.validate = [eager = suite.validate](const Case& c) {
    eager(c);
    compiled_cases::validate(c);
  };
  suite.plan = [eager = suite.plan](const Case& c, const Conventions& conventions) {
    if (!c.gives("compile")) return eager(c, conventions);
    return compiled_cases::as_compiled(eager(c, conventions), c, conventions);
  };
  suite.variations = [eager = suite.variations](const Case& c) {
    return c.gives("compile") ? compiled_cases::variations(eager(c), c) : eager(c);
  };
  suite.list = [eager = suite.list, name = suite.name, samples = std::move(samples)](
                   const Listing& listing, const std::function<void(const CaseId&)>& visit) {
    eager(listing, visit);
    for (const CompiledSample& sample : samples) {
      if (sample.part == listing.part && sample.world == listing.world)
        compiled_cases::list(name, sample, visit);
    }
  };
  return suite;
}

std::vector<CompiledSample> compiled_mesh_samples(const std::vector<Setting>& choices,
                                                  const std::vector<Setting>& placements, int weight) {
  const auto sample = [&](Listing::Part part, const char* backend, int world, int count) {
    CompiledSample made{part, world, count * weight, choices};
    made.choices.insert(made.choices.end(), {{"mesh", world == 2 ? "2" : "2x2"}, {"compile", backend}});
    for (const auto& [key, values] : placements)
      made.choices.emplace_back(key, world == 2 ? values : compiled_cases::on_two_dims(values));
    return made;
  };
  using enum Listing::Part;
  return {sample(smoke, "aot_eager", 2, 2), sample(nightly, "aot_eager", 2, 6),
          sample(nightly, "aot_eager", 4, 2), sample(nightly, "inductor", 2, 1)};
}

}  // namespace rankdiff
