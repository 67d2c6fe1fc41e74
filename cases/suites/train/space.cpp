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
                                                      {"accumulate", {"1", "2", "3"}},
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
                        "init=per_rank", "units=leaves branch!=none", "checkpoint=flattened optimizer=sgd"});
  for (const char* replicas : {"dp=1 replicas=1", "dp=2 replicas=2"})
    add(replicas, {"wrapper=fsdp1", "divide=factor|factor_sum"});
  add("wrapper=ddp|zero", {"graph=static sync=last", "compile!=none buckets=small|small_view"});
  add("optimizer=adam", {"between=read_state|read_full between_at=start"});
  add("optimizer=momentum", {"kernel=fused branch=step"});
  add("checkpoint=broadcast saves!=model", {"dp>=2", "tp>=2"});
  add("checkpoint=full|broadcast saves!=model", {"optimizer=sgd"});
  add("clip=value", {"frozen=stage", "style!=none model!=linear"});
  add("frozen=thawed", {"schedule!=none"});
  add("recompute=reentrant", {"wrapper=fully_shard sharing=reused", "wrapper=fully_shard|fsdp1 sync=joint"});
  add("wrapper=fsdp1", {"recompute=wrapper checkpoint=full|broadcast", "checkpoint=broadcast",
                        "mixed=1 between=forward|no_grad|eval"});
  add("style!=none model!=linear", {"optimizer=momentum checkpoint=sharded|async|flattened|trainable"});
  add("option=defer_recv", {"schedule=zero_bubble|zbv|dualpipev"});
  add("option=traced", {"schedule=zbv|dualpipev"});
  add("", {"option=shared_streams", "store=torch_file"});
  add("wrapper=fsdp1",
      {"orig_params=1 optimizer=adam checkpoint=plain", "optimizer=adam kernel=fused scaler=1"});
  add("sync=reduce_scatter", {"branch=microbatch reduce_unused=0"});
  add("graph=static", {"packing=dataclass"});
  add("recompute=selective", {"schedule=zero_bubble|zbv|dualpipev", "wrapper=fully_shard units=leaves"});
  add("optimizer=momentum variant=1", {"between=read_state|read_full between_at=start"});
  add("checkpoint!=none|plain", {"optimizer!=sgd branch!=none"});
  return all;
}

// These are slow, or go only with what is.
void isolate_slow_values(std::vector<Factor>& factors) {
  for (Factor& factor : factors) {
    if (contains({"compile", "tp", "style", "plan", "loss_parallel"}, factor.name))
      factor.isolated.assign(factor.values.begin() + 1, factor.values.end());
    if (contains({"style", "plan", "loss_parallel"}, factor.name)) factor.refines = "tp";
    if (factor.name == "model") factor.isolated = {"transformer"};
  }
}

}  // namespace

Space train_space(const std::vector<int>& worlds) {
  if (std::ranges::min(worlds) > kMostTrainingRanks) return {};
  Space space{.nightly_samples = 150, .fragile = fragile_combinations(), .wide_samples = 30};
  // Pairs are covered on two ranks, over which a wrapper averages if there is one.
  for (const char* others :
       {"dp>=3", "pp>=3", "dp=2 tp=2", "dp=2 pp=2", "tp=2 pp=2", "dp=1 tp=1 pp=1", "dp=1 wrapper!=none"})
    space.unpaired.push_back(parse_condition(others));
  // These are slow, or go with few other features, and have crossings of their own.
  for (const char* rare : {"option!=none", "store!=plain", "join!=none", "context=1", "model=experts",
                           "head=sparse", "counter!=0|1", "compile!=none", "resume=upgraded", "accumulate=3",
                           "style!=none schedule!=none", "style!=none tp=1"})
    space.unpaired.push_back(parse_condition(rare));
  for (const Key& key : train_suite().keys) {
    if (key.role != Role::sample) space.factors.push_back({key.name, values_to_try(key, worlds)});
  }
  narrow(space.factors, "pp", [worlds](const Picks& picks, std::string_view stages) {
    const auto size = [](std::string_view text) { return parse_integer(text).value_or(0); };
    return std::ranges::count(worlds, size(picks["dp"]) * size(picks["tp"]) * size(stages)) > 0;
  });
  for (const Constraint& constraint : training_constraints())
    demand(space.factors, constraint.when, constraint.needs);
  isolate_slow_values(space.factors);
  // Fewer steps would only check less.
  narrow(space.factors, "mixed", [](const Picks& picks, std::string_view mixed) {
    return (mixed == "1") == (picks["steps"] == "1");
  });

  space.smoke = smoke_training_crossings();
  space.nightly = nightly_training_crossings();
  space.full = {"dp",       "tp",     "pp",      "wrapper", "style",
                "schedule", "frozen", "sharing", "branch",  "accumulate"};
  return space;
}

}  // namespace rankdiff
