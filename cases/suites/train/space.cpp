// What the tiers vary in the `train` suite.
#include "cases/suites/train/train.h"

namespace rankdiff {
namespace {

// The keys that are no list of choices, and those of which the tiers take only some.
Strings values_to_try(const Key& key, const std::vector<int>& worlds) {
  if (key.role == Role::ranks) {
    Strings sizes;
    // Tensor parallelism costs ten times what the rest does, so only the wide worlds split it further.
    const int most = key.name == "tp" && std::ranges::max(worlds) <= 4 ? 2 : kMostTrainingRanks;
    for (int size = 1; size <= most; ++size) {
      if (std::ranges::any_of(worlds, [&](int world) { return world % size == 0; }))
        sizes.push_back(std::to_string(size));
    }
    return sizes;
  }
  static const std::map<std::string, Strings> some = {{"replicas", {"none", "2", "1"}},
                                                      {"microbatches", {"2", "4", "3", "1"}},
                                                      {"layers", {"2", "1"}},
                                                      {"width", {"4", "3", "1"}},
                                                      {"steps", {"3", "1"}},
                                                      {"accumulate", {"1", "2"}},
                                                      {"compile", {"none", "aot_eager"}}};
  return some.contains(key.name) ? some.at(key.name) : key.choices;
}

// Where current releases go wrong, by docs/defects.md, and more widely than there.
std::vector<Condition> fragile_combinations() {
  std::vector<Condition> all;
  const auto add = [&](const std::string& with, const Strings& features) {
    for (const std::string& feature : features) all.push_back(parse_condition(join({with, feature}, " ")));
  };
  add("schedule!=none",
      {"accumulate>=2 microbatches>=2 scale_grads=1", "between=eval between_at=update",
       "wrapper=ddp graph=plain microbatches>=2", "wrapper=ddp branch!=none", "graph=static"});
  add("between=eval", {"schedule=zbv|dualpipev", "schedule=interleaved|looped_bfs|zero_bubble pp=1"});
  add("schedule=zero_bubble|zbv|dualpipev",
      {"wrapper=ddp", "wrapper=fully_shard units!=root", "wrapper=fully_shard reshard=always|pairs",
       "frozen=stage", "frozen=first", "sharing!=none", "flow!=single", "compile!=none"});
  add("style!=none", {"width=1", "width=3 tp>=4", "tp>=5", "tp=3 width=4", "keep_grads=1 kernel!=loop",
                      "wrapper=fully_shard dp>=2 width=3 checkpoint=full"});
  add("style=sequence", {"frozen!=none"});
  add("wrapper=fully_shard",
      {"clip=inf dp>=2 width!=4", "clip=inf dp>=3", "clip=inf dp=2 tp>=4",
       "branch=rank dp>=2 reduce_unused=0", "units=group sharing=reused flow!=single", "mixed=1 style!=none",
       "mixed=1 branch!=none sync!=each", "reshard=pairs shard_dim=1", "mixed=1 divide=factor"});
  add("wrapper=fully_shard|fsdp1", {"between=eval|no_grad|forward between_at=update"});
  add("wrapper=fsdp1", {"clip!=none", "offload=1", "orig_params=1 frozen!=none", "orig_params=1 branch!=none",
                        "units=leaves branch!=none", "checkpoint=flattened optimizer=sgd"});
  for (const char* replicas : {"dp=1 replicas=1", "dp=2 replicas=2"})
    add(replicas, {"wrapper=fsdp1", "divide=factor|factor_sum"});
  add("wrapper=ddp|zero", {"graph=static sync=last", "compile!=none buckets=small|small_view"});
  add("optimizer=adam", {"between=read_state|read_full between_at=start"});
  add("optimizer=momentum", {"kernel=fused branch=step"});
  add("checkpoint=broadcast", {"dp>=2", "tp>=2"});
  add("checkpoint=full|broadcast", {"optimizer=sgd"});
  add("checkpoint!=none|plain", {"optimizer!=sgd branch!=none"});
  return all;
}

// These are slow, or go only with what is.
void isolate_slow_values(std::vector<Factor>& factors) {
  for (Factor& factor : factors) {
    if (contains({"compile", "checkpoint", "counter", "tp", "style", "loss_parallel"}, factor.name))
      factor.isolated.assign(factor.values.begin() + 1, factor.values.end());
    if (factor.name == "style" || factor.name == "loss_parallel") factor.refines = "tp";
    if (factor.name == "model") factor.isolated = {"transformer"};
  }
}

// Each kind of parallelism, with each of these features.
std::vector<Crossing> crossed(const std::vector<Crossing>& kinds, const std::vector<Crossing>& features) {
  std::vector<Crossing> crossings;
  for (const Crossing& kind : kinds) {
    for (const Crossing& feature : features) {
      Crossing& both = crossings.emplace_back(kind);
      both.insert(both.end(), feature.begin(), feature.end());
    }
  }
  return crossings;
}

}  // namespace

Space train_space(const std::vector<int>& worlds) {
  if (std::ranges::min(worlds) > kMostTrainingRanks) return {};
  Space space{.nightly_samples = 150, .fragile = fragile_combinations(), .wide_samples = 30};
  // Pairs are covered on two ranks, over which a wrapper averages if there is one.
  for (const char* others :
       {"dp>=3", "pp>=3", "dp=2 tp=2", "dp=2 pp=2", "tp=2 pp=2", "dp=1 tp=1 pp=1", "dp=1 wrapper!=none"})
    space.unpaired.push_back(parse_condition(others));
  for (const Key& key : train_suite().keys) {
    if (key.role != Role::sample) space.factors.push_back({key.name, values_to_try(key, worlds)});
  }
  narrow(space.factors, "pp", [worlds](const Picks& picks, std::string_view stages) {
    const auto size = [](std::string_view text) { return parse_integer(text).value_or(0); };
    return std::ranges::count(worlds, size(picks["dp"]) * size(picks["tp"]) * size(stages)) > 0;
  });
  for (const Constraint& constraint : training_constraints())
    rule_out(space.factors, constraint.when, constraint.needs);
  isolate_slow_values(space.factors);
  // Fewer steps would only check less.
  narrow(space.factors, "mixed", [](const Picks& picks, std::string_view mixed) {
    return (mixed == "1") == (picks["steps"] == "1");
  });

  const Crossing data = {"dp=2", "tp=1", "pp=1", "wrapper=ddp|fully_shard|fsdp1"};
  const Crossing replicated = {"dp=2", "tp=1", "pp=1", "wrapper=ddp"};
  const Crossing sharded = {"dp=2", "tp=1", "pp=1", "wrapper=fully_shard"};
  const Crossing hybrid = {"dp=4", "tp=1", "pp=1", "wrapper=fully_shard|fsdp1", "replicas=2"};
  const Crossing tensor = {"dp=1", "tp=2", "pp=1", "model=mlp", "style"};
  const Crossing pipeline = {"dp=1", "tp=1", "pp=2", "schedule"};
  const Crossing short_pipeline = {"dp=1", "tp=1", "pp=2", "schedule=1f1b|interleaved|zbv"};
  const Crossing data_pipeline = {"dp=2", "tp=1", "pp=2", "wrapper", "schedule"};
  const Crossing data_tensor = {"dp=2", "tp=2", "pp=1", "wrapper=fully_shard", "model=mlp", "style"};
  const Crossing accumulating = {"accumulate=2", "sync"};
  const Crossing mixed = {"layers=1", "steps=1", "mixed=1"};
  const Crossing resuming = {"optimizer=adam", "checkpoint"};
  const Crossing calling = {"optimizer=adam", "between", "between_at"};
  for (const std::vector<Crossing>& some :
       {crossed({data},
                {{"frozen"}, {"branch"}, accumulating, resuming, calling, {"clip=2|inf", "width=4|1"}}),
        crossed({data}, {{"branch=microbatch", "units=leaves", "accumulate=2", "sync=last"}}),
        crossed({{"dp=1|2", "tp=1", "pp=1", "wrapper=fsdp1"}},
                {{"branch=step", "model=mlp", "units=leaves", "orig_params"}}),
        crossed({sharded}, {{"units", "sharing", "flow=single|side"}, {"units", "branch"}}),
        crossed({sharded}, {{"replicas", "divide"}}),
        crossed({sharded}, {{"layers=1", "steps=1", "mixed=1", "branch=unused", "accumulate=2", "sync=last",
                             "units=root|leaves", "reduce_unused"}}),
        crossed({hybrid}, {{"accumulate=2", "sync", "reshard=default|never"}, {"divide"}, mixed, {"clip=2"}}),
        crossed({{"dp=4", "tp=1", "pp=1", "wrapper=fully_shard"}}, {{"reshard=pairs", "shard_dim"}}),
        crossed({{"dp=1|3", "tp=1", "pp=1", "wrapper"}, {"dp=1", "tp=1", "pp=1|3", "schedule"}}, {{}}),
        crossed({replicated}, {{"model=mlp", "branch=step", "optimizer", "kernel"}}),
        crossed({replicated}, {{"branch=unused", "optimizer=sgd|adam", "checkpoint=sharded|full"}}),
        crossed({pipeline}, {{"accumulate"}, {"frozen=first|stage"}, {"branch=microbatch"}, {"flow=skip"}}),
        crossed({pipeline}, {{"between=eval", "between_at"}, {"model=mlp", "flow=ignored"}}),
        crossed({pipeline}, {{"model=mlp", "layers=1", "sharing=reused"}}),
        crossed({{"dp=1", "tp=1", "pp=1", "schedule=1f1b|zero_bubble"}}, {{"model=mlp", "compile"}}),
        crossed({replicated}, {{"schedule=gpipe|interleaved|zero_bubble", "graph", "branch=none|unused"}}),
        crossed({data_pipeline},
                {{"layers=1", "units=root|layers"}, {"wrapper=fully_shard", "layers=1", "flow=skip"}}),
        crossed({tensor}, {{}, {"frozen=weights"}, {"keep_grads=1", "kernel=foreach"}}),
        crossed({tensor, data_tensor},
                {{"layers=1", "width=1"}, {"width=3", "optimizer=momentum", "checkpoint=full"}}),
        crossed({data_tensor}, {mixed, {"clip=2"}})})
    space.smoke.insert(space.smoke.end(), some.begin(), some.end());
  const std::vector<Crossing> parameters = {{"frozen"}, {"sharing"}, {"branch"}};
  const std::vector<Crossing> loops = {accumulating,
                                       {"recompute"},
                                       {"clip=2"},
                                       {"between"},
                                       {"optimizer=adam", "checkpoint=sharded|broadcast"}};
  space.nightly = crossed(crossed({data, tensor, short_pipeline}, parameters), loops);
  space.full = {"dp",       "tp",     "pp",      "wrapper", "style",
                "schedule", "frozen", "sharing", "branch",  "accumulate"};
  return space;
}

}  // namespace rankdiff
