// A few steps of a small model under one or several kinds of parallelism, held against one process.
#include <fmt/core.h>

#include "cases/core/keys.h"
#include "cases/model/error.h"
#include "cases/suites/train/train.h"

namespace rankdiff {
namespace {

Key axis_key(const char* name) {
  return setup_key(with_role(Role::ranks, integer_key(name, 1, 1, kMostTrainingRanks)));
}

std::vector<Key> parallelism_keys() {
  return {axis_key("dp"),
          axis_key("tp"),
          axis_key("pp"),
          choice_key("wrapper", {"none", "ddp", "fully_shard", "fsdp1", "zero"}),
          setup_key(optional_key(integer_key("replicas", 1, 1, kMostTrainingRanks))),
          choice_key("style", {"none", "tensor", "sequence"}),
          choice_key("plan", {"usual", "other"}),
          flag_key("context"),
          choice_key("schedule", {"none", "gpipe", "1f1b", "interleaved", "looped_bfs", "zero_bubble", "zbv",
                                  "dualpipev"}),
          size_key("microbatches", 1, 1, kMostMicrobatches)};
}

std::vector<Key> model_keys() {
  return {choice_key("model", {"linear", "mlp", "transformer", "conv", "experts"}),
          choice_key("head", {"none", "tokens", "ignored", "padded", "weighted", "summed", "sparse"}),
          size_key("layers", 2, 1, 4),
          size_key("width", 4, 1, kMostWidth),
          choice_key("frozen", {"none", "first", "last", "weights", "biases", "stage", "thawed"}),
          choice_key("sharing", {"none", "tied", "reused"}),
          choice_key("branch", {"none", "unused", "step", "microbatch", "rank"}),
          choice_key("flow", {"single", "skip", "ignored", "summed", "side"}),
          choice_key("packing", {"none", "dict", "dataclass"}),
          flag_key("keywords"),
          choice_key("init", {"same", "per_rank", "meta"}),
          choice_key("counter", {"0", "1", "extra", "drifted", "rebound", "unsynced"})};
}

std::vector<Key> loop_keys() {
  return {size_key("steps", 3, 1, 4),
          size_key("accumulate", 1, 1, 3),
          choice_key("sync", {"each", "last", "reduce_scatter", "unsharded", "joint"}),
          choice_key("recompute", {"0", "1", "reentrant", "wrapper", "selective"}),
          choice_key("region", {"layer", "down"}),
          choice_key("clip", {"none", "2", "1", "inf", "value"}),
          choice_key("optimizer", {"sgd", "momentum", "adam"}),
          choice_key("kernel", {"loop", "foreach", "fused"}),
          flag_key("variant"),
          flag_key("groups"),
          flag_key("scaler"),
          flag_key("keep_grads"),
          choice_key("compile", {"none", "aot_eager", "inductor"}),
          choice_key("between", {"none", "eval", "no_grad", "forward", "warm_up", "read_state", "read_full",
                                 "unshard", "edit", "method"}),
          choice_key("between_at", {"start", "update"}),
          choice_key("checkpoint",
                     {"none", "plain", "sharded", "async", "flattened", "full", "broadcast", "trainable"}),
          choice_key("saves", {"both", "apart", "model"}),
          choice_key("resume", {"new", "same", "resharded", "remeshed", "upgraded"})};
}

// Each value is an option of one wrapper, schedule or way of saving.
std::vector<Key> rare_keys() {
  return {choice_key("join", {"none", "initial", "remaining"}),
          choice_key("store",
                     {"plain", "threads", "lowest_rank", "cached", "rank_local", "fsspec", "stateful",
                      "overwritten", "deprecated", "pieces", "partial", "converted", "torch_file",
                      "safetensors", "consolidated", "stager", "process", "scattered", "sharded_tensors"}),
          choice_key("option", {"none",          "mesh",           "copied",     "bucket_list",
                                "no_init_sync",  "own_hook",       "power_sgd",  "local_sgd",
                                "bucket_view",   "added_group",    "no_mesh",    "ignored",
                                "size_policy",   "lambda_policy",  "no_overlap", "own_collectives",
                                "input_buffers", "separate_group", "no_unshard", "reshard_setter",
                                "last_backward", "shared_streams", "traced",     "chunk_spec",
                                "presplit",      "loss_kwargs",    "no_outputs", "defer_recv"})};
}

std::vector<Key> option_keys() {
  return {choice_key("graph", {"plain", "find_unused", "static", "skip_unused"}),
          choice_key("buckets", {"plain", "small", "view", "small_view", "batched"}),
          flag_key("hook"),
          choice_key("units", {"root", "layers", "leaves", "group"}),
          choice_key("reshard", {"default", "never", "always", "pairs", "unsharded", "some"}),
          flag_key("prefetch"),
          flag_key("offload"),
          choice_key("divide", {"mean", "factor", "sum", "factor_sum"}),
          flag_key("shard_dim"),
          flag_key("reduce_unused"),
          flag_key("orig_params"),
          flag_key("mixed"),
          flag_key("loss_parallel"),
          choice_key("scale_grads", {"1", "0"}),
          choice_key("shapes", {"inferred", "stated"})};
}

bool meets(const Case& c, const Condition& condition) {
  return std::ranges::all_of(condition, [&](const Clause& clause) { return clause.admits(c[clause.key]); });
}

void validate_train(const Case& c) {
  require(c.world() <= kMostTrainingRanks, "dp times tp times pp must be at most 8");
  for (const auto& [when, needs, reason] : training_constraints()) {
    if (meets(c, when) && !meets(c, needs))
      throw UsageError(fmt::format("{} needs {}: {}", to_string(when), to_string(needs), reason));
  }
}

Traits train_traits(const Case& c) {
  const int shards = c.integer("dp") / (c.gives("replicas") ? c.integer("replicas") : 1);
  const bool is_sharded = c["wrapper"] == "fully_shard" || c["wrapper"] == "fsdp1";
  const int pieces = (is_sharded ? shards : 1) * c.integer("tp");
  return {{"shards", std::to_string(shards)},
          {"stages", std::to_string(stage_count(c))},
          {"uneven", c.integer("width") % pieces != 0 ? "1" : "0"}};
}

Strings train_calls(const CaseId& id) {
  static const std::map<Setting, std::string> names = {{{"wrapper", "ddp"}, "DistributedDataParallel"},
                                                       {{"wrapper", "fully_shard"}, "fully_shard"},
                                                       {{"wrapper", "fsdp1"}, "FullyShardedDataParallel"},
                                                       {{"wrapper", "zero"}, "ZeroRedundancyOptimizer"},
                                                       {{"style", "tensor"}, "parallelize_module"},
                                                       {{"style", "sequence"}, "SequenceParallel"},
                                                       {{"context", "1"}, "context_parallel"},
                                                       {{"between", "read_state"}, "get_state_dict"},
                                                       {{"between", "read_full"}, "get_state_dict"}};
  Strings calls;
  for (const Setting& setting : id.settings) {
    if (names.contains(setting)) calls.push_back(names.at(setting));
    if (setting.first == "schedule") calls.emplace_back("PipelineStage");
    if (setting.first == "checkpoint" && setting.second != "plain") calls.emplace_back("set_state_dict");
  }
  return calls;
}

// A kind of parallelism goes with its ranks and all its options at once.
std::vector<CaseId> train_variations(const Case& c) {
  const CaseId id = parse_case_id(c.id());
  CaseId fewest = id;
  for (const char* size : {"steps", "layers", "accumulate"}) fewest = fewest.with(size, "1");
  return {id.with("dp", "1").without({"wrapper", "replicas", "sync", "graph", "buckets", "hook", "units",
                                      "reshard", "prefetch", "offload", "divide", "shard_dim",
                                      "reduce_unused", "orig_params", "mixed", "context", "join", "option"}),
          id.with("tp", "1").without({"style", "plan", "loss_parallel"}),
          id.with("pp", "1").without({"schedule", "microbatches", "scale_grads", "shapes"}),
          id.without({"checkpoint", "saves", "resume", "store"}),
          id.without({"recompute", "region"}),
          fewest};
}

}  // namespace

int stage_count(const Case& c) {
  return c.integer("pp") * (contains({"none", "gpipe", "1f1b"}, c["schedule"]) ? 1 : 2);
}

Suite train_suite() {
  return {.name = "train",
          .keys = joined(
              {parallelism_keys(), model_keys(), loop_keys(), option_keys(), rare_keys(), {seed_key()}}),
          .validate = validate_train,
          .plan = plan_train,
          .space = train_space,
          .derived_traits = train_traits,
          .variations = train_variations,
          .calls = train_calls};
}

}  // namespace rankdiff
