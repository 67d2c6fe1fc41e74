// What the tiers vary in the `fsdp` suite.
#include "cases/core/notation.h"
#include "cases/suites/fsdp/step.h"

namespace rankdiff {
namespace {

using Value = std::string_view;

int world_of(const Picks& picks) { return static_cast<int>(element_count(parse_mesh_shape(picks["mesh"]))); }

Strings meshes_of(const std::vector<int>& worlds) {
  Strings meshes;
  for (const int world : worlds) {
    if (!averages_exactly(world)) continue;
    meshes.push_back(std::to_string(world));
    for (int replicas = 2; replicas < world; ++replicas) {
      if (world % replicas == 0) meshes.push_back(spell_shape({replicas, world / replicas}));
    }
  }
  return meshes;
}

Factor type_factor(std::string name, Strings types) {
  return {std::move(name), std::move(types), [](const Picks& picks, Value type) {
            return stays_exact(parse_shape(picks["shape"]), world_of(picks),
                               std::stoi(std::string(picks["batches"])), type);
          }};
}

}  // namespace

Space fsdp_space(const std::vector<int>& worlds) {
  const Strings meshes = meshes_of(worlds);
  if (meshes.empty()) return {};
  // A checkpoint is slow, so it gets just the shapes with uneven and with empty shards.
  const Factor checkpoint{"checkpoint",
                          {"none", "resized", "builds"},
                          [](const Picks& picks, Value value) {
                            return value == kNone || (world_of(picks) > 1 && (picks["shape"] == "3x5x2" ||
                                                                              picks["shape"] == "2x1x3"));
                          },
                          {"resized", "builds"}};
  const Factor other_world{"other_world",
                           {std::string(kOmitted), "2", "3", "5"},
                           [](const Picks& picks, Value value) {
                             return value == kOmitted || (picks["checkpoint"] == "resized" &&
                                                          parse_integer(value) < world_of(picks));
                           },
                           {"2", "3", "5"},
                           "checkpoint"};
  return {.factors = {{"mesh", meshes},
                      {"shape", {"3x5x2", "2x1x3", "1x7x1", "3x12x4"}},
                      {"wrapper", {"fully_shard", "fsdp1"}},
                      {"units", {"root", "layers"}},
                      factor_if("orig_params", {"1"},
                                [](const Picks& picks) { return picks["wrapper"] == "fsdp1"; }),
                      {"reshard", {"1", "0"}},
                      {"batches", {"1", "2", "3"}},
                      factor_if("sync", {"last"}, [](const Picks& picks) { return picks["batches"] != "1"; }),
                      type_factor("param_dtype", {"none", "bf16", "f16"}),
                      type_factor("reduce_dtype", {"none", "f32", "bf16"}),
                      checkpoint,
                      other_world},
          .smoke = {{"mesh=2|2x2", "wrapper", "batches=2", "sync"}, {"wrapper", "reduce_dtype=bf16"}},
          .nightly = {{"mesh=2|2x2", "wrapper", "orig_params", "batches=2", "sync", "param_dtype",
                       "reduce_dtype"},
                      {"mesh", "wrapper", "checkpoint", "other_world"}},
          .full = {"mesh", "shape", "wrapper", "units", "orig_params", "reshard", "batches", "sync",
                   "param_dtype", "reduce_dtype"},
          .nightly_samples = 150};
}

// Hybrid meshes with one replica or one shard. They are corners, and so are not paired with every value.
void list_unit_axes(const Listing& listing, const std::function<void(const CaseId&)>& visit) {
  const int world = listing.world;
  if (listing.part != (world == 2 ? Listing::Part::smoke : Listing::Part::nightly) || world > 4) return;
  for (const Shape& mesh : {Shape{world, 1}, Shape{1, world}}) {
    for (const char* wrapper : {"fully_shard", "fsdp1"})
      visit({"fsdp", {{"mesh", spell_shape(mesh)}, {"wrapper", wrapper}}});
  }
}

}  // namespace rankdiff
