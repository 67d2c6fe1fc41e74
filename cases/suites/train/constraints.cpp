// Which features of a training program go together. Ids and generators are both held to this table.
#include <fmt/core.h>

#include "cases/suites/train/train.h"

namespace rankdiff {
namespace {

class ConstraintTable {
 public:
  void add(const std::string& when, const std::string& needs, std::string reason) {
    all.push_back({parse_condition(when), parse_condition(needs), std::move(reason)});
  }

  void add_options(const std::string& owner, const Strings& options) {
    for (const std::string& option : options) add(option, owner, "it is an option of that alone");
  }

  void add_multiple(const std::string& when, const char* key, const char* divisor, const char* reason) {
    for (int step = 2; step <= kMostTrainingRanks; ++step) {
      Strings multiples;
      for (int value = step; value <= kMostWidth; value += step) multiples.push_back(std::to_string(value));
      add(fmt::format("{} {}={}", when, divisor, step), fmt::format("{}={}", key, join(multiples, "|")),
          reason);
    }
  }

  std::vector<Constraint> all;
};

void add_data_parallelism(ConstraintTable& table) {
  table.add("dp>=2", "wrapper!=none", "the wrapper averages the gradients");
  table.add_options("wrapper=ddp|zero", {"graph!=plain", "buckets!=plain", "hook=1"});
  table.add_options("wrapper=fully_shard|fsdp1", {"replicas!=none", "units!=root", "reshard!=default",
                                                  "prefetch=1", "offload=1", "mixed=1"});
  table.add_options("wrapper=fully_shard",
                    {"units=group", "reshard=always|pairs", "divide!=mean", "shard_dim=1", "reduce_unused=1",
                     "sync=reduce_scatter|unsharded", "between=unshard"});
  table.add_options("wrapper=fsdp1", {"orig_params=1"});
  table.add_multiple("", "dp", "replicas", "the replicas share the ranks evenly");
  table.add_multiple("shard_dim=1", "width", "dp", "fully_shard takes uneven shards only on dimension 0");
  table.add("shard_dim=1", "style=none", "tensor parallelism has that dimension");
  table.add("reshard=pairs", "dp=4|8 replicas=none style=none", "it reshards to groups of two ranks");
  table.add("sync!=each", "wrapper!=none accumulate>=2 schedule=none", "it is about accumulation by hand");
  table.add("sync=reduce_scatter", "replicas!=none", "it leaves out the all-reduce of hybrid sharding");
  table.add("prefetch=1 wrapper=fully_shard", "units=layers", "each layer fetches the next");
  table.add("prefetch=1 wrapper=fsdp1 units=leaves", "branch=none|unused",
            "FSDP1's docs allow forward_prefetch only if the units always run in the same order");
  table.add("units=group", "layers>=2", "a group is a list of layers");
  table.add("offload=1 wrapper=fsdp1", "accumulate=1", "FSDP1 does not accumulate offloaded gradients");
  table.add("wrapper=fsdp1 frozen!=none", "orig_params=1", "a flat parameter is frozen as a whole");
  table.add("sharing=tied", "units=root|group", "tied parameters must be in one unit");
  table.add("sharing=tied head!=none", "units=root|group schedule=none", "the head is tied to the embedding");
  table.add("wrapper=ddp|zero branch!=none", "graph!=plain", "DDP must be told of unused parameters");
  table.add("graph=static|skip_unused", "branch=none|unused", "the same parameters must always be unused");
  table.add("branch=rank", "units!=leaves", "all ranks must gather the same units");
  table.add("wrapper=zero", "schedule=none checkpoint=none between!=read_state|read_full",
            "its state is read by consolidate_state_dict alone");
}

void add_tensor_parallelism(ConstraintTable& table) {
  table.add("tp>=2", "style!=none", "the style says how the layers are split");
  table.add("style!=none", "wrapper=none|fully_shard",
            "only fully_shard takes DTensors through a public API");
  table.add("style=sequence", "model!=linear", "it splits the work of a norm");
  table.add("style!=none sharing=tied", "model!=linear", "the tied layers must be split alike");
  table.add_multiple("model=transformer", "width", "tp", "the ranks share the heads evenly");
  table.add("loss_parallel=1", "style!=none head!=none flow=single|skip schedule=none",
            "the loss is a cross-entropy of sharded logits");
}

void add_pipelines(ConstraintTable& table) {
  table.add("pp>=2", "schedule!=none", "the schedule runs the stages");
  table.add_options("schedule!=none", {"microbatches>=2", "scale_grads=0", "shapes=stated"});
  table.add("schedule!=none", "wrapper!=fsdp1 flow!=side between!=no_grad|forward",
            "a schedule makes all the calls, and knows DDP and fully_shard");
  table.add("schedule!=none", "checkpoint!=full|broadcast between!=read_full",
            "a full state is that of one model on all ranks");
  table.add("frozen=stage", "pp>=2 wrapper!=ddp", "something must be left to train, also within DDP");
  table.add("shapes=stated", "flow=single branch=none", "one tensor goes from stage to stage");
  for (int ranks = 1; ranks <= kMostTrainingRanks; ++ranks) {
    const std::string reason = "it needs a microbatch for each stage";
    table.add(fmt::format("schedule=1f1b pp={}", ranks), fmt::format("microbatches>={}", ranks), reason);
    table.add(fmt::format("schedule=dualpipev pp={}", ranks), fmt::format("microbatches>={}", 2 * ranks),
              reason);
    for (int count = ranks; count <= kMostMicrobatches; ++count) {
      if (count % (count / ranks) != 0)
        table.add(fmt::format("schedule=interleaved|zero_bubble pp={}", ranks),
                  fmt::format("microbatches!={}", count), "its rounds share the microbatches evenly");
    }
  }
}

void add_loop(ConstraintTable& table) {
  table.add("frozen=first|last", "layers>=2", "something must be left to train");
  table.add("sharing=tied", "layers>=2", "two layers of a stage share a weight");
  table.add("sharing=tied", "frozen!=first|last|stage", "a tied weight is frozen in both places or in none");
  table.add("between_at=update", "between!=none|warm_up",
            "the call comes between the backward and the update");
  table.add("between=forward", "wrapper!=ddp|zero", "DDP expects a backward after each forward");
  table.add("between=warm_up branch=step", "keep_grads=0", "clearing would turn zeros into None");
  table.add("counter=1", "recompute=0 between!=no_grad|forward|warm_up", "each forward would count");
  table.add("checkpoint!=none", "steps>=2", "it is saved before the last step");
  table.add("checkpoint=plain", "wrapper!=fsdp1", "FSDP1's optimizer has calls of its own");
  table.add("checkpoint!=none branch=step", "keep_grads=0", "a checkpoint holds no gradients");
  table.add("kernel=fused optimizer!=adam", "wrapper!=fully_shard style=none", "fused SGD refuses DTensors");
  for (const char* zeroes : {"wrapper=fsdp1", "schedule!=none", "reduce_unused=1"})
    table.add(fmt::format("{} branch=step", zeroes), "optimizer=sgd",
              "X3: a gradient of zero would move the state");
  table.add(
      "mixed=1",
      "steps=1 layers=1 width<=4 dp=1|2|4|8 tp<=2 schedule=none model!=transformer head=none sharing=none "
      "flow=single clip=none optimizer=sgd counter=0 compile=none",
      "X2: the sums must stay exact");
  table.add("mixed=1 wrapper=fsdp1", "sync=each", "without synchronisation, FSDP1 adds in the narrow type");
}

}  // namespace

const std::vector<Constraint>& training_constraints() {
  static const std::vector<Constraint> constraints = [] {
    ConstraintTable table;
    add_data_parallelism(table);
    add_tensor_parallelism(table);
    add_pipelines(table);
    add_loop(table);
    return table.all;
  }();
  return constraints;
}

}  // namespace rankdiff
