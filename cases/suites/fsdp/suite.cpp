// One training step under FSDP, and its checkpoint. `shape` is the widths of input, hidden layer and output.
#include <algorithm>

#include "cases/core/keys.h"
#include "cases/core/notation.h"
#include "cases/suites/dtensor/keys.h"
#include "cases/suites/fsdp/step.h"

namespace rankdiff {
namespace {

constexpr std::int64_t kWidestLayer = 16;  // I10's sums then stay within 24 bits

void validate_fsdp(const Case& c) {
  const Shape shape = c.shape();
  require(parse_mesh_shape(c["mesh"]).size() <= 2, "mesh must be SHARDS or REPLICASxSHARDS");
  require(averages_exactly(c.world()), "the average is exact only on 1 to 6 ranks, or on 8");
  require(shape.size() == 3 && element_count(shape) > 0 && std::ranges::max(shape) <= kWidestLayer,
          "shape must be INPUTxHIDDENxOUTPUT, each from 1 to 16");
  for (const char* key : {"param_dtype", "reduce_dtype"})
    require(stays_exact(shape, c.world(), c.integer("batches"), c[key]),
            "the sums would round in 16 bits; use a smaller shape or fewer batches");
  require(c["wrapper"] == "fsdp1" || !c.flag("orig_params"), "orig_params needs wrapper=fsdp1");
  require(c["sync"] == "each" || c.integer("batches") > 1, "sync=last needs batches=2 or more");
  require(c["checkpoint"] == "resized" ? c.integer("other_world") < c.world() : c["other_world"] == "1",
          "other_world goes with checkpoint=resized, and must be below the size of mesh");
}

Traits fsdp_traits(const Case& c) {
  const Shape mesh = parse_mesh_shape(c["mesh"]);
  const bool uneven = c.shape()[1] % mesh.back() != 0 || c.shape()[2] % mesh.back() != 0;
  return {{"hybrid", mesh.size() == 2 ? "1" : "0"}, {"uneven", uneven ? "1" : "0"}};
}

Strings fsdp_calls(const CaseId& id) {
  return {*id.find("wrapper") == "fsdp1" ? "FullyShardedDataParallel" : "fully_shard"};
}

}  // namespace

Suite fsdp_suite() {
  return {
      .name = "fsdp",
      .keys = {mesh_key(), shape_key("3x5x2"),
               always_printed(choice_key("wrapper", {"fully_shard", "fsdp1"})),
               choice_key("units", {"root", "layers"}), flag_key("orig_params"),
               choice_key("reshard", {"1", "0"}), choice_key("param_dtype", {"none", "bf16", "f16"}),
               choice_key("reduce_dtype", {"none", "f32", "bf16"}), integer_key("batches", 1, 1, 3),
               choice_key("sync", {"each", "last"}), choice_key("checkpoint", {"none", "resized", "builds"}),
               integer_key("other_world", 1, 1, 7), seed_key()},
      .validate = validate_fsdp,
      .plan = plan_fsdp,
      .space = fsdp_space,
      .derived_traits = fsdp_traits,
      .list = list_unit_axes,
      .calls = fsdp_calls,
      .trait_phrases = {{"hybrid=1", "sharding is hybrid"}}};
}

}  // namespace rankdiff
