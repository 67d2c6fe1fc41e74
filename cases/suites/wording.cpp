#include "cases/suites/wording.h"

namespace rankdiff {

Strings calls_behind(const CaseId& id) {
  static const std::map<std::string, Strings> calls = {
      {"redistribute", {"redistribute", "full_tensor", "parallelize_module"}},
      {"to_local", {"to_local", "full_tensor"}},
      {"distribute", {"distribute_tensor", "distribute_module", "parallelize_module"}},
      {"float8_linear", {"convert_to_float8_training", "Float8Linear"}},
      {"scaled_mm", {"_scaled_mm"}},
      {"local_matmul", {"to_local", "from_local", "local_map"}},
      {"isend", {"isend", "irecv"}},
      {"send", {"send", "recv"}}};
  if (id.suite == "cast") {
    const std::string& to = *id.find("to");
    return {to.starts_with('e') ? "float8_" + to : to == "bf16" ? "bfloat16" : "float" + to.substr(1)};
  }
  if (id.suite == "names") return {*id.find("api")};
  if (id.suite == "fsdp")
    return {*id.find("wrapper") == "fsdp1" ? "FullyShardedDataParallel" : "fully_shard"};
  const auto found = calls.find(subject_of(id));
  return found != calls.end() ? found->second : Strings{subject_of(id)};
}

std::map<std::string, std::string> trait_phrases() {
  return {{"uneven=1", "a shard is uneven"},
          {"uneven=0", "all shards are even"},
          {"nested=1", "shards are nested"},
          {"nested_strided=1", "a strided shard is nested"},
          {"unit_axis=1", "a mesh dimension has one rank"},
          {"strided_shard=1", "a shard is strided"},
          {"falling_ranks=1", "the mesh's ranks do not ascend"},
          {"partial_sum=1", "a placement is Psum"},
          {"partial_avg=1", "a placement is Pavg"},
          {"partial_prod=1", "a placement is Pprod"},
          {"gathers>=1", "shards are gathered"},
          {"reduces>=1", "a Partial is reduced"},
          {"cuts>=1", "shards are cut"},
          {"hybrid=1", "sharding is hybrid"},
          {"checkpointed=1", "a module has a checkpoint wrapper"},
          {"prefix_inside=1", "DDP or a compiled module is wrapped again"},
          {"keys_clash=1", "a key without wrappers is another one with them"},
          {"compiled=1", "a module is compiled"},
          {"overflows=1", "an input overflows"},
          {"autocast_differs=1", "autocast is to another type than the weight's"},
          {"elements>=1", "the tensor is not empty"},
          {"elements=0", "the tensor is empty"},
          {"members>=2", "the group has several members"},
          {"world>=2", "there are several ranks"}};
}

}  // namespace rankdiff
