// One training step under FSDP, and its checkpoint. `shape` is the widths of input, hidden layer and output.
#include <algorithm>

#include "cases/catalog.h"
#include "cases/dtensor/keys.h"
#include "cases/fsdp/step.h"
#include "cases/keys.h"
#include "cases/notation.h"
#include "cases/random.h"

namespace rankdiff {
namespace {

constexpr std::int64_t kWidestLayer = 16;  // I10's sums then stay within 24 bits

std::optional<DType> narrowest_type(const std::string& param_dtype, const std::string& reduce_dtype) {
  if (param_dtype == "bf16" || reduce_dtype == "bf16") return DType::bf16;
  return param_dtype == "f16" ? std::optional(DType::f16) : std::nullopt;
}

void validate_fsdp(const Case& c) {
  const Shape shape = c.shape();
  require(parse_mesh_shape(c["mesh"]).size() <= 2 && c.world() <= 8, "mesh must be SHARDS or REPLICASxSHARDS, of at most 8 ranks");
  require(shape.size() == 3 && element_count(shape) > 0 && std::ranges::max(shape) <= kWidestLayer,
          "shape must be INPUTxHIDDENxOUTPUT, each from 1 to 16");
  require(stays_exact(shape, c.world(), c.integer("batches"), narrowest_type(c["param_dtype"], c["reduce_dtype"])),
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

// Draws every key that `id` leaves open.
CaseId with_drawn_options(CaseId id, int world, Random& random) {
  const auto draw = [&](const char* key, const Strings& values) {
    if (id.find(key) == nullptr) id = id.with(key, values[random.below(std::ssize(values))]);
    return *id.find(key);
  };
  const std::string shape = draw("shape", {"3x5x2", "2x1x3", "3x12x4", "1x7x1"});
  const std::string batches = draw("batches", {"1", "2", "3"});
  const bool may_narrow = stays_exact(parse_shape(shape), world, std::stoi(batches), DType::bf16);
  draw("param_dtype", may_narrow ? Strings{"none", "bf16", "f16"} : Strings{"none", "f16"});
  draw("reduce_dtype", may_narrow ? Strings{"none", "f32", "bf16"} : Strings{"none", "f32"});
  if (batches != "1") draw("sync", {"each", "last"});
  if (*id.find("wrapper") == "fsdp1") draw("orig_params", {"0", "1"});
  draw("units", {"root", "layers"});
  draw("reshard", {"1", "0"});
  return id;
}

void list_on_mesh(const CaseId& id, const Listing& listing, const std::function<void(const CaseId&)>& visit) {
  const CaseId resized = id.with("checkpoint", "resized").with("other_world", std::to_string(listing.world - 1));
  if (listing.part == Listing::Part::smoke) {
    const CaseId mixed = id.with("param_dtype", "bf16").with("units", "layers").with("batches", "2");
    visit(listing.world == 3 ? resized : id);
    visit(mixed.with("sync", "last").with("reduce_dtype", "f32"));
    if (listing.world != 2) return;
    visit(mixed.with("reshard", "0").with("orig_params", *id.find("wrapper") == "fsdp1" ? "1" : "0"));
    visit(id.with("checkpoint", "builds"));
    return;
  }
  Random random(stable_hash(*id.find("mesh") + *id.find("wrapper")) + listing.seed + static_cast<std::uint64_t>(listing.part));
  const int count = listing.part == Listing::Part::full ? 200 : listing.part == Listing::Part::nightly && listing.world <= 4 ? 24 : 3;
  for (int i = 0; i < count; ++i) visit(with_drawn_options(id, listing.world, random));
  if (listing.part == Listing::Part::seeded) return;
  visit(with_drawn_options(id.with("checkpoint", "builds"), listing.world, random));
  for (int other = 1; other < listing.world; other += 1 + other / 3)
    visit(with_drawn_options(resized.with("other_world", std::to_string(other)), listing.world, random));
}

void list_steps(const Listing& listing, const std::function<void(const CaseId&)>& visit) {
  const int world = listing.world;
  const bool is_smoke = listing.part == Listing::Part::smoke;
  if (world > (is_smoke ? 4 : 8) || (is_smoke && world == 1)) return;
  Strings meshes = {std::to_string(world)};
  if (world > 2 && world % 2 == 0) meshes.push_back("2x" + std::to_string(world / 2));
  if (is_smoke) meshes = {meshes.back()};
  for (const std::string& mesh : meshes) {
    for (const char* wrapper : {"fsdp1", "fully_shard"})
      list_on_mesh({"fsdp", {{"mesh", mesh}, {"wrapper", wrapper}}}, listing, visit);
  }
}

std::vector<CaseId> fsdp_variations(const Case& c) {
  const CaseId id = parse_case_id(c.id());
  return {id.with("mesh", "2"), id.with("mesh", "2").without({"other_world"}), id.with("mesh", "2x2"),
          id.without({"batches", "sync"}), id.without({"checkpoint", "other_world"})};
}

}  // namespace

Suite fsdp_suite() {
  return {.name = "fsdp",
          .keys = {tensor_keys().at(0), shape_key("3x5x2"), choice_key("wrapper", {"fully_shard", "fsdp1"}),
                   choice_key("units", {"root", "layers"}), flag_key("orig_params"), choice_key("reshard", {"1", "0"}),
                   choice_key("param_dtype", {"none", "bf16", "f16"}),
                   choice_key("reduce_dtype", {"none", "f32", "bf16"}), integer_key("batches", 1, 1, 3),
                   choice_key("sync", {"each", "last"}), choice_key("checkpoint", {"none", "resized", "builds"}),
                   integer_key("other_world", 1, 1, 7), seed_key()},
          .validate = validate_fsdp,
          .plan = plan_fsdp,
          .derived_traits = fsdp_traits,
          .variations = fsdp_variations,
          .list = list_steps};
}

}  // namespace rankdiff
