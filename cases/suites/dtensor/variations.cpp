#include "cases/suites/dtensor/variations.h"

#include <algorithm>

#include "cases/core/fewer_dims.h"
#include "cases/core/notation.h"

namespace rankdiff {
namespace {

// The id with the placements under each of its `keys` changed.
CaseId changed(CaseId id, const Strings& keys, const std::function<void(Placements&)>& change) {
  for (auto& [key, value] : id.settings) {
    if (!contains(keys, key)) continue;
    Placements placements = parse_placements(value);
    change(placements);
    value = spell(placements);
  }
  return id;
}

void add_smaller_meshes(const Case& c, const CaseId& id, const Strings& keys, std::vector<CaseId>& ids) {
  const Shape mesh = mesh_of(c).shape;
  const auto add = [&](const CaseId& other, const Shape& shape) {
    const Indices ranks = ascending_mesh(shape).ranks;
    ids.push_back(other.with("mesh", spell_shape(shape)).without({"ranks"}));
    if (id.find("ranks") != nullptr)
      ids.push_back(ids.back().with("ranks", spell_list({ranks.rbegin(), ranks.rend()}, ",")));
    if (c.has("source") && c.gives("source") && c.integer("source") > 1)
      ids.push_back(ids.back().with("source", "1"));
  };
  for (std::size_t i = 0; i < mesh.size(); ++i) {
    for (const std::int64_t extent : {1, 2, 3}) {
      Shape shape = mesh;
      shape[i] = extent;
      add(id, shape);
    }
    if (mesh.size() == 1) continue;
    const CaseId fewer =
        changed(id, keys, [&](Placements& all) { all.erase(all.begin() + static_cast<int>(i)); });
    add(fewer, without_dim(mesh, i));
    if (mesh.size() == 2) add(fewer, {2});
  }
}

void add_fewer_dims(const Case& c, const CaseId& id, const Strings& keys, std::vector<CaseId>& ids) {
  const Shape shape = c.shape();
  for (std::size_t gone = 0; shape.size() > 1 && gone < shape.size(); ++gone) {
    const auto renumber = [&](Placements& placements) {
      for (Placement& placement : placements) {
        if (auto* shard = std::get_if<Shard>(&placement))
          shard->dim = dim_after_removal(shard->dim, gone, shape.size());
      }
    };
    ids.push_back(changed(id, keys, renumber).with("shape", spell_shape(without_dim(shape, gone))));
  }
}

Placements plainer_than(const Placement& placement, std::size_t ndim) {
  Placements plainer = {Replicate{}, Shard{0}};
  if (is_partial(placement)) plainer.emplace_back(Partial{});
  if (const auto* shard = std::get_if<Shard>(&placement)) {
    plainer.emplace_back(Shard{shard->dim});
    plainer.emplace_back(Shard{positive_dim(shard->dim, ndim), shard->split_factor});
    if (shard->split_factor) plainer.emplace_back(Shard{shard->dim, 2});
  }
  return plainer;
}

// Keys often have to agree, so each placement is replaced both under one key and under all that have it.
void add_plainer_placements(const Case& c, const CaseId& id, const Strings& keys, std::vector<CaseId>& ids) {
  for (const auto& [key, value] : id.settings) {
    const Placements placements = contains(keys, key) ? parse_placements(value) : Placements{};
    for (std::size_t i = 0; i < placements.size(); ++i) {
      for (const Placement& plainer : plainer_than(placements[i], c.shape().size())) {
        const auto replace = [&](Placements& all) { all[i] = all[i] == placements[i] ? plainer : all[i]; };
        ids.push_back(changed(id, {key}, replace));
        ids.push_back(changed(id, keys, replace));
      }
      ids.push_back(
          changed(id, keys, [&](Placements& all) { all[i] = is_shard(all[i]) ? Replicate{} : all[i]; }));
    }
  }
}

}  // namespace

std::vector<CaseId> tensor_variations(const Case& c, const Strings& keys, std::vector<CaseId> parts) {
  const CaseId id = parse_case_id(c.id());
  add_smaller_meshes(c, id, keys, parts);
  add_fewer_dims(c, id, keys, parts);
  add_plainer_placements(c, id, keys, parts);
  return parts;
}

CaseId like(const Case& c, const std::string& suite) {
  CaseId id{suite, {}};
  for (const char* key : {"mesh", "ranks", "flatten", "shape", "dtype", "layout", "layout_ranks", "values"})
    id.settings.emplace_back(key, c[key]);
  return id;
}

CaseId collective_like(const Case& c, const std::string& op) {
  CaseId id = like(c, "collective").without({"mesh", "ranks", "flatten"}).with("op", op);
  const std::vector<ReduceOp> ops =
      partial_ops(c.stated_placements(c.has("from") ? "from" : "to").value_or(Placements{}));
  if (!ops.empty() && op.find("reduce") != std::string::npos)
    id = id.with("reduce", std::string(name_of(ops[0])));
  return id.with("world", std::to_string(std::ranges::max(mesh_of(c).shape)));
}

std::vector<CaseId> redistributions(const Case& c, const std::vector<Move>& moves) {
  std::vector<CaseId> ids;
  for (const Move& move : moves) {
    if (move.from != move.to)
      ids.push_back(like(c, "redistribute").with("from", spell(move.from)).with("to", spell(move.to)));
  }
  return ids;
}

}  // namespace rankdiff
