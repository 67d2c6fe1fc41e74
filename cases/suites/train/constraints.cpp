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
  table.add_options("wrapper=ddp|zero",
                    {"graph!=plain", "buckets!=plain", "counter=drifted|rebound|unsynced"});
  table.add_options("wrapper=fully_shard|fsdp1", {"replicas!=none", "units!=root", "reshard!=default",
                                                  "prefetch=1", "offload=1", "mixed=1"});
  table.add_options("wrapper=fully_shard",
                    {"units=group", "reshard=always|pairs", "divide!=mean", "shard_dim=1", "reduce_unused=1",
                     "sync=reduce_scatter|unsharded", "between=unshard|method", "model=experts"});
  table.add_options("wrapper=fsdp1", {"orig_params=1", "reshard=unsharded|some"});
  table.add("reshard=unsharded|some", "replicas=none", "hybrid sharding is another strategy");
  table.add("reshard=some", "units=layers layers>=2", "the first layer alone stays whole");
  table.add("hook=1", "wrapper!=none", "it reduces the gradients");
  table.add("hook=1 wrapper=fsdp1", "dp>=2 replicas=none reshard!=some",
            "it takes hooks under one plain strategy");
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
  table.add("sync=joint", "wrapper!=ddp|zero", "DDP expects a backward after each forward");
  table.add("counter=drifted|rebound|unsynced", "schedule=none between=none|edit",
            "DDP sends the buffers before a forward that follows a backward");
  table.add("counter=unsynced", "checkpoint=none", "a checkpoint holds one rank's buffers");
  table.add("join!=none",
            "wrapper=ddp dp>=2 schedule=none graph=plain|find_unused hook=0 option=none context=0",
            "it is DDP's way to take uneven inputs");
  table.add("head=sparse",
            "wrapper=ddp schedule=none optimizer=sgd kernel=loop variant=0 clip=none scaler=0 sharing!=tied "
            "hook=0 option=none join=none "
            "graph=plain|find_unused checkpoint=none|plain between!=read_state|read_full",
            "few things take a sparse gradient");
  table.add("model=experts",
            "style=none schedule=none replicas=none divide=mean hook=0 offload=0 init=same units!=leaves "
            "option=none "
            "resume=new|same frozen!=thawed",
            "the experts lie on the ranks of dp, outside fully_shard");
  table.add("context=1",
            "model=transformer wrapper=ddp|fully_shard dp>=2 style=none schedule=none replicas=none "
            "head=none|tokens "
            "branch=none between=none resume=new|same compile=none sync!=joint",
            "the ranks of dp share each sequence");
  table.add("wrapper=zero", "schedule=none checkpoint=none|plain between!=read_state|read_full",
            "its state is read by consolidate_state_dict alone");
}

void add_tensor_parallelism(ConstraintTable& table) {
  table.add("tp>=2", "style!=none", "the style says how the layers are split");
  table.add("style!=none", "wrapper=none|fully_shard",
            "only fully_shard takes DTensors through a public API");
  table.add("style!=none", "model!=conv", "no style splits a convolution");
  table.add_options("style!=none", {"plan=other"});
  table.add("plan=other sharing=tied", "head=none", "the head and the embedding would be split differently");
  table.add("plan=other style=sequence tp>=2", "width=2|4|6|8",
            "plain tensors are taken for even shards of the sequence");
  table.add("style=sequence", "model!=linear", "it splits the work of a norm");
  table.add("style!=none sharing=tied", "model!=linear", "the tied layers must be split alike");
  table.add_multiple("model=transformer", "width", "tp", "the ranks share the heads evenly");
  table.add("loss_parallel=1", "style!=none head!=none flow=single|skip schedule=none",
            "the loss is a cross-entropy of sharded logits");
}

void add_pipelines(ConstraintTable& table) {
  table.add("pp>=2", "schedule!=none", "the schedule runs the stages");
  table.add_options("schedule!=none", {"microbatches>=2", "scale_grads=0", "shapes=stated"});
  table.add("schedule!=none", "wrapper!=fsdp1 flow!=side between!=no_grad|forward|method",
            "a schedule makes all the calls, and knows DDP and fully_shard");
  table.add("schedule!=none", "checkpoint!=full|broadcast between!=read_full",
            "a full state is that of one model on all ranks");
  table.add("schedule!=none", "packing=none counter!=extra scaler=0 recompute!=reentrant saves!=model",
            "a schedule passes tensors, and runs the backward itself");
  table.add("frozen=stage", "pp>=2 wrapper!=ddp", "something must be left to train, also within DDP");
  table.add("shapes=stated", "flow=single branch=none keywords=0", "one tensor goes from stage to stage");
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
  table.add("frozen=first|last|thawed", "layers>=2", "something must be left to train");
  table.add("sharing=tied", "layers>=2", "two layers of a stage share a weight");
  table.add("sharing=tied", "frozen!=first|last|stage|thawed",
            "a tied weight is frozen in both places or in none");
  table.add("between_at=update", "between!=none|warm_up|edit|method scaler=0",
            "the call comes between the backward and the update");
  table.add("between=forward", "wrapper!=ddp|zero", "DDP expects a backward after each forward");
  table.add("between=warm_up branch=step", "keep_grads=0", "clearing would turn zeros into None");
  table.add("counter!=0", "recompute=0 between!=no_grad|forward|warm_up|method", "each forward would count");
  table.add("counter=extra", "compile=none init!=meta",
            "it is a number that a checkpoint holds as an object");
  table.add("frozen=thawed", "wrapper=none|fully_shard steps>=3",
            "DDP and FSDP1 fix what is trained when they wrap");
  table.add("init=per_rank", "style!=sequence", "SequenceParallel sends no weights");
  table.add("init=per_rank wrapper=none|fully_shard", "style=tensor",
            "something must send the first rank's weights");
  table.add("init=meta", "wrapper!=ddp|zero sharing!=tied schedule=none",
            "the weights are made after the model is split");
  table.add("region=down", "recompute!=0 model=mlp|transformer|conv", "it says what is recomputed");
  table.add("recompute=reentrant region=layer", "keywords=0", "it takes no keywords");
  table.add("recompute=reentrant wrapper=ddp|zero", "graph=plain sharing=none",
            "DDP's docs allow it only if each parameter is used once");
  table.add("recompute=reentrant wrapper=fsdp1", "units=layers region=layer sharing=none option!=size_policy",
            "FSDP1's docs do not let a part of a unit run its own forward and backward");
  table.add("recompute=selective", "model!=experts", "it would keep the results of collectives");
  table.add("groups=1 wrapper=fsdp1", "orig_params=1", "a flat parameter is in one group");
  table.add("clip=value wrapper=fsdp1", "offload=0", "it clips each shard where it lies");
  table.add("scaler=1",
            "style=none replicas=none offload=0 steps>=2 resume!=remeshed reshard!=unsharded|some",
            "the first rank alone holds the element that overflows");
  table.add("kernel=fused optimizer!=adam", "wrapper!=fully_shard style=none", "fused SGD refuses DTensors");
  for (const char* zeroes : {"wrapper=fsdp1", "schedule!=none", "reduce_unused=1"}) {
    table.add(fmt::format("{} branch=step", zeroes), "optimizer=sgd",
              "X3: a gradient of zero would move the state");
    table.add(fmt::format("{} branch!=none", zeroes), "variant=0",
              "X3: a gradient of zero would let the weight decay");
  }
  table.add(
      "mixed=1",
      "steps=1 layers=1 width<=4 dp=1|2|4|8 tp<=2 schedule=none model=linear|mlp head=none sharing=none "
      "flow=single clip=none|1|inf optimizer=sgd variant=0 counter=0 compile=none option=none",
      "X2: the sums must stay exact");
  table.add("mixed=1 wrapper=fsdp1", "sync=each", "without synchronisation, FSDP1 adds in the narrow type");
  table.add("mixed=1", "sync!=joint", "one backward adds in the narrow type");
}

void add_checkpoints(ConstraintTable& table) {
  table.add("checkpoint!=none", "steps>=2", "it is saved before the last step");
  table.add("checkpoint!=none branch=step", "keep_grads=0", "a checkpoint holds no gradients");
  table.add_options("checkpoint!=none", {"resume!=new"});
  table.add_options("checkpoint!=none|plain", {"saves!=both"});
  table.add("saves=model", "optimizer=sgd groups=0", "the optimizer must have nothing to remember");
  table.add("checkpoint=trainable", "frozen!=none|thawed|stage between!=edit",
            "the frozen weights are left out, and so must not change");
  table.add("resume=upgraded", "checkpoint=sharded|flattened store=plain",
            "the build before leaves its state in files");
  table.add("resume=same", "branch=none scaler=0",
            "the step that is taken back must leave nothing else behind");
  table.add("resume=resharded|remeshed", "checkpoint!=plain", "a model's own state_dict fits one layout");
  table.add("resume=resharded style=none", "wrapper=fully_shard",
            "the new model is sharded on another dimension");
  table.add("resume=resharded style!=none", "model=linear", "columns and rows change places");
  table.add_multiple("resume=resharded style=none", "width", "dp",
                     "fully_shard takes uneven shards only on dimension 0");
  table.add("resume=remeshed",
            "wrapper=fully_shard dp=2|4|6|8 reshard!=pairs sync!=reduce_scatter divide=mean option=none",
            "the new model has two replicas, or no longer has any");
  table.add(
      "store=threads|lowest_rank|rank_local|fsspec|stateful|overwritten|deprecated|pieces|"
      "partial|converted|torch_file|safetensors|"
      "consolidated",
      "checkpoint=sharded", "it is a way to call dcp.save");
  table.add("store=cached", "checkpoint=sharded|async", "the plan or the staged state is kept");
  table.add("store=stager|process", "checkpoint=async", "it is a way to call async_save");
  table.add("store=torch_file|safetensors|consolidated", "saves=model counter!=extra",
            "the file holds only tensors");
  table.add("store=pieces",
            "wrapper=fully_shard style=none replicas=none shard_dim=0 saves=model counter=0 option=none "
            "model!=experts",
            "each rank describes its rows of a tensor");
  table.add("store=rank_local", "resume=new|same", "each rank reads its own files");
  table.add("store=scattered|sharded_tensors",
            "wrapper=fsdp1 checkpoint=plain replicas=none dp>=2 reshard=default|never optimizer!=sgd",
            "these are FSDP1's own calls");
  table.add("store=sharded_tensors", "option=no_mesh", "with a mesh, FSDP1 gives DTensors");
}

void add_rare_options(ConstraintTable& table) {
  table.add_options("wrapper=ddp",
                    {"option=mesh|copied|bucket_list|no_init_sync|own_hook|power_sgd|local_sgd"});
  table.add_options("wrapper=zero", {"option=bucket_view|added_group"});
  table.add_options("wrapper=fully_shard|fsdp1", {"option=no_mesh|ignored"});
  table.add_options("wrapper=fsdp1", {"option=size_policy|lambda_policy|no_overlap"});
  table.add_options("wrapper=fully_shard", {"option=own_collectives|input_buffers|separate_group|no_unshard|"
                                            "reshard_setter|last_backward|shared_streams"});
  table.add_options("schedule!=none",
                    {"option=shared_streams|traced|chunk_spec|presplit|loss_kwargs|no_outputs|defer_recv"});
  table.add("option=copied|no_mesh", "tp=1 pp=1", "it takes the default group");
  table.add("option=copied", "recompute=0 compile=none graph!=static", "it is copied as it was made");
  table.add("option=no_mesh wrapper=fully_shard", "replicas=none style=none",
            "the default mesh has one dimension");
  table.add("option=no_mesh wrapper=fsdp1", "between!=read_state", "its shards are then no DTensors");
  table.add("option=bucket_list", "buckets=plain|view", "it gives the sizes itself");
  table.add("option=no_init_sync", "init=same", "the weights must be the same already");
  table.add("option=own_hook|power_sgd|local_sgd", "hook=0", "DDP takes one hook");
  table.add("option=added_group", "groups=1", "it adds the second group");
  table.add("option=ignored",
            "style=none schedule=none frozen=none|biases|last sharing!=tied branch=none divide=mean hook=0 "
            "clip=none kernel=loop "
            "scaler=0 offload=0 init=same",
            "the program averages that parameter's gradient itself");
  table.add("option=size_policy|lambda_policy", "units=layers reshard!=some", "it picks the units");
  table.add("option=size_policy", "branch=none model=linear|mlp", "all ranks must gather the same units");
  table.add("option=no_overlap", "prefetch=0", "nothing is fetched early");
  table.add("option=no_unshard", "head!=none units=leaves schedule=none",
            "an embedding needs no weights for its backward");
  table.add("option=reshard_setter|last_backward", "schedule=none sync!=joint",
            "a schedule makes these calls itself");
  table.add("option=shared_streams|defer_recv", "schedule!=gpipe|1f1b", "it needs several stages on a rank");
  table.add("option=chunk_spec|presplit", "keywords=0 branch=none", "it has one input");
  table.add("option=chunk_spec", "schedule!=looped_bfs flow=single|skip",
            "the schedule must take a spec for its one output");
  table.add("option=traced",
            "pp>=2 wrapper=none style=none branch=none keywords=0 counter=0 recompute=0 compile=none "
            "between=none|warm_up|edit "
            "checkpoint=none shapes=inferred",
            "the tracer takes a plain model");
}

}  // namespace

const std::vector<Constraint>& training_constraints() {
  static const std::vector<Constraint> constraints = [] {
    ConstraintTable table;
    add_data_parallelism(table);
    add_tensor_parallelism(table);
    add_pipelines(table);
    add_loop(table);
    add_checkpoints(table);
    add_rare_options(table);
    return table.all;
  }();
  return constraints;
}

}  // namespace rankdiff
