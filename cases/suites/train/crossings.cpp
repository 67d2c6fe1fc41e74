// The combinations of the `train` suite that the tiers run beside all pairs. A key that a crossing does not
// name has its plainest value.
#include "cases/suites/train/train.h"

namespace rankdiff {
namespace {

using Crossings = std::vector<Crossing>;

// Each kind of parallelism, with each of the features. Both are terms with spaces between them.
void add(Crossings& all, const Strings& kinds, const Strings& features) {
  for (const std::string& kind : kinds) {
    for (const std::string& feature : features)
      all.push_back(split(feature.empty() ? kind : join({kind, feature}, " "), ' '));
  }
}

constexpr auto kData = "dp=2 tp=1 pp=1 wrapper=ddp|fully_shard|fsdp1";
constexpr auto kAnyData = "dp=2 tp=1 pp=1 wrapper";
constexpr auto kReplicated = "dp=2 tp=1 pp=1 wrapper=ddp";
constexpr auto kSharded = "dp=2 tp=1 pp=1 wrapper=fully_shard";
constexpr auto kHybrid = "dp=4 tp=1 pp=1 wrapper=fully_shard|fsdp1 replicas=2";
constexpr auto kTensor = "dp=1 tp=2 pp=1 model=mlp style";
constexpr auto kPipeline = "dp=1 tp=1 pp=2 schedule";
constexpr auto kShortPipeline = "dp=1 tp=1 pp=2 schedule=1f1b|interleaved|zbv";
constexpr auto kDataTensor = "dp=2 tp=2 pp=1 wrapper=fully_shard model=mlp style";
constexpr auto kMixed = "layers=1 steps=1 mixed=1";

void add_wrappers(Crossings& all) {
  add(all, {kData},
      {"frozen", "branch", "accumulate=2 sync", "optimizer=adam between between_at", "clip=2|inf width=4|1",
       "branch=microbatch units=leaves accumulate=2 sync=last", "accumulate=3 sync=last"});
  add(all, {"dp=1|2 tp=1 pp=1 wrapper=fsdp1"}, {"branch=step model=mlp units=leaves orig_params"});
  add(all, {"dp=2 tp=1 pp=1 wrapper=fsdp1", "dp=4 tp=1 pp=1 wrapper=fsdp1 replicas=2"},
      {"layers=1 steps=1 mixed=1 model=mlp clip=1|inf units=leaves reshard"});
  add(all, {kSharded},
      {"units sharing flow=single|side", "units branch", "replicas divide",
       "layers=1 steps=1 mixed=1 branch=unused accumulate=2 sync=last units=root|leaves reduce_unused"});
  add(all, {kHybrid},
      {"accumulate=2 sync reshard=default|never", "accumulate=3 sync", "divide", kMixed, "clip=2", "hook=1",
       "option=no_mesh"});
  add(all, {"dp=4 tp=1 pp=1 wrapper=fully_shard"},
      {"reshard=pairs shard_dim", "reshard=pairs width=3 units=root|layers"});
  add(all, {kData}, {"accumulate=2 sync=each|last units=layers reshard orig_params"});
  add(all, {"dp=1|3 tp=1 pp=1 wrapper"}, {""});
  add(all, {kReplicated}, {"model=mlp branch=step optimizer kernel"});
  add(all, {"dp=2|3 tp=1 pp=1 wrapper=ddp"}, {"join graph=plain|find_unused optimizer=momentum"});
}

// Pairs are covered on one axis only, so each mesh of two axes meets the main features here.
void add_two_axes(Crossings& all) {
  add(all, {"dp=2 tp=2 pp=1 wrapper=fully_shard style=tensor layers=1"},
      {"accumulate=2 sync=each|last", "frozen=biases model=mlp recompute=1",
       "head=tokens loss_parallel=1 units=layers",
       "optimizer=adam kernel=foreach|fused width=3 between=no_grad",
       "head=tokens sharing=reused reshard=always"});
  add(all, {kHybrid},
      {"frozen=biases units=layers recompute=1", "width=3 optimizer=adam kernel=foreach clip=inf|1",
       "sharing=tied between=no_grad keep_grads=1"});
  add(all, {"dp=2 tp=1 pp=2 wrapper=ddp|fully_shard schedule=1f1b|interleaved layers=1 shapes=stated"},
      {"frozen=biases recompute=1 clip=2", "accumulate=2 scale_grads=0 optimizer=adam checkpoint=sharded"});
}

void add_rare_features(Crossings& all) {
  add(all, {kAnyData}, {"option frozen=biases recompute=1 optimizer=adam between=no_grad"});
  add(all, {kAnyData},
      {"option model=mlp head=tokens width=3 accumulate=2 optimizer=momentum sync=each|last",
       "option=added_group|bucket_view groups=1 optimizer=adam checkpoint=none|plain",
       "option=size_policy|lambda_policy units=layers accumulate=2",
       "option=reshard_setter|last_backward|input_buffers units=layers accumulate=2",
       "option=no_unshard head=tokens units=leaves", "counter checkpoint=none|sharded",
       "head=sparse accumulate=1|2", "model=experts width=3|4 optimizer=adam clip=2 checkpoint=none|sharded",
       "context=1 model=transformer layers=1"});
  add(all, {kData, "dp=1 tp=2 pp=1 style=tensor"},
      {"model=mlp layers=1 compile=aot_eager accumulate=2 recompute=0|1"});
  add(all, {kReplicated}, {"compile=aot_eager buckets=small|view"});
  add(all, {"dp=1 tp=1 pp=1 schedule=1f1b|zero_bubble"}, {"model=mlp compile"});
}

void add_checkpoints(Crossings& all) {
  add(all, {kData},
      {"optimizer=adam checkpoint", "optimizer=adam checkpoint=sharded|flattened resume=upgraded"});
  add(all, {kReplicated}, {"branch=unused optimizer=sgd|adam checkpoint=sharded|full"});
  add(all, {kAnyData},
      {"store=scattered|sharded_tensors option=none|no_mesh width=3 optimizer=adam checkpoint=plain",
       "counter=1 model=mlp checkpoint=full|broadcast saves=model"});
  add(all, {kReplicated, kSharded},
      {"store width=3 optimizer=adam checkpoint=sharded|async resume=same",
       "store=torch_file|safetensors|consolidated width=3 checkpoint=sharded saves=model"});
  add(all, {kSharded}, {"store=pieces width=3 checkpoint=sharded saves=model"});
  add(all, {"dp=2 tp=1 pp=1 wrapper=fsdp1"},
      {"optimizer=adam checkpoint=plain orig_params=1", "optimizer=adam kernel scaler=1"});
  add(all, {kTensor}, {"store=lowest_rank|converted|consolidated layers=1 checkpoint=sharded saves=model"});
  add(all, {kTensor, kDataTensor}, {"width=3 optimizer=momentum checkpoint=full"});
  add(all, {kHybrid}, {"width=3 optimizer=adam checkpoint=sharded|full resume=new|remeshed"});
  add(all, {kDataTensor}, {"layers=1 optimizer=adam checkpoint=sharded resume=remeshed"});
}

void add_pipelines(Crossings& all) {
  add(all, {"dp=1 tp=1 pp=1|3 schedule"}, {""});
  add(all, {kPipeline},
      {"accumulate=1|2", "frozen=first|stage", "branch=microbatch", "flow=skip", "between=eval between_at",
       "model=mlp flow=ignored", "model=mlp layers=1 sharing=reused"});
  add(all, {kShortPipeline}, {"option microbatches=4"});
  add(all, {"dp=1 tp=1 pp=2 schedule=gpipe"}, {"option=traced model=mlp head=tokens sharing flow=skip"});
  add(all, {kReplicated}, {"schedule=gpipe|interleaved|zero_bubble graph branch=none|unused"});
  add(all, {"dp=2 tp=1 pp=2 wrapper schedule"},
      {"layers=1 units=root|layers", "wrapper=fully_shard layers=1 flow=skip"});
  add(all, {"dp=2 tp=1 pp=2 schedule=1f1b|interleaved layers=1"},
      {"wrapper=ddp|fully_shard hook=1 graph=find_unused", "wrapper=fully_shard option=shared_streams"});
}

void add_tensor_parallelism(Crossings& all) {
  add(all, {kTensor},
      {"", "frozen=weights", "keep_grads=1 kernel=foreach", "layers=1 width=1", "layers=1 schedule"});
  add(all, {"dp=1 tp=1 pp=1 model=mlp style"}, {"layers=1 width=1|3"});
  add(all, {"dp=1 tp=2 pp=1 style"}, {"model=transformer layers=1"});
  add(all, {kDataTensor}, {"layers=1 width=1", kMixed, "clip=2"});
  add(all, {"dp=2 tp=1 pp=1 wrapper=fully_shard model=mlp style"}, {"layers=1"});
}

}  // namespace

std::vector<Crossing> smoke_training_crossings() {
  Crossings all;
  add_wrappers(all);
  add_two_axes(all);
  add_rare_features(all);
  add_checkpoints(all);
  add_pipelines(all);
  add_tensor_parallelism(all);
  return all;
}

std::vector<Crossing> nightly_training_crossings() {
  Crossings all;
  for (const std::string parameters : {" frozen", " sharing", " branch"}) {
    add(all, {kData + parameters, kTensor + parameters, kShortPipeline + parameters},
        {"accumulate=2 sync", "recompute=0|1", "clip=2", "between",
         "optimizer=adam checkpoint=sharded|broadcast"});
  }
  add(all, {kData},
      {"recompute units=layers|leaves sharing=reused",
       "recompute units=layers accumulate=2 sync=joint|unsharded", "recompute checkpoint=full saves=model",
       "optimizer variant=1 between=read_state", "layers=1 steps=1 mixed=1 width=3 accumulate=2 between",
       "replicas=2 checkpoint=sharded"});
  add(all, {kTensor}, {"layers=1 optimizer checkpoint=sharded"});
  add(all, {kShortPipeline}, {"frozen flow=skip"});
  return all;
}

}  // namespace rankdiff
