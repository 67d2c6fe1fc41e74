#include "cases/suites/dtensor/keys.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <utility>

#include "cases/core/notation.h"

namespace rankdiff {
namespace {

std::size_t mesh_dims(const Case& c) { return parse_mesh_shape(c["mesh"]).size(); }

// R is the simplest, then S0, S1, S-1, Psum, the other Partials and strided shards.
double weight_of_placements(const std::string& value) {
  double weight = 0;
  for (const std::string& part : split(value, ',')) {
    weight += static_cast<double>(part.size()) + (part.ends_with("sum") ? 0 : 0.5) +
              (part.starts_with('S') ? (part.back() - '0') / 16.0 : 0);
  }
  return weight;
}

Key placements_key(std::string name, std::function<Placements(const Case&)> fallback) {
  const Role role = name == "from" || name == "to" ? Role::operand : Role::option;
  return with_role(
      role, {.name = std::move(name),
             .normalize = [](std::string_view text) { return spell(parse_placements(text)); },
             .fallback = [fallback = std::move(fallback)](const Case& c) { return spell(fallback(c)); },
             .weight = weight_of_placements});
}

// Whether, over all these placements, two mesh dimensions shard one dimension; with `strided`, one of them
// so.
bool nests(const std::vector<Placements>& lists, std::size_t ndim, bool strided) {
  std::map<int, std::set<std::size_t>> sharders;
  std::set<int> dims;
  for (const Placements& placements : lists) {
    for (std::size_t i = 0; i < placements.size(); ++i) {
      const auto* shard = std::get_if<Shard>(&placements[i]);
      if (shard == nullptr) continue;
      sharders[positive_dim(shard->dim, ndim)].insert(i);
      if (shard->split_factor || !strided) dims.insert(positive_dim(shard->dim, ndim));
    }
  }
  return std::ranges::any_of(dims, [&](int dim) { return sharders[dim].size() > 1; });
}

// The most mesh dimensions on which one move does each thing.
Traits move_traits(std::size_t ndim, const std::vector<Move>& moves) {
  std::map<std::string, int> most = {{"gathers", 0}, {"reduces", 0}, {"cuts", 0}, {"nested_strided", 0}};
  for (const Move& move : moves) {
    const Placements from = with_positive_dims(move.from, ndim);
    const Placements to = with_positive_dims(move.to, ndim);
    std::map<std::string, int> counts = {
        {"nested_strided", from != to && nests({from, to}, ndim, true) ? 1 : 0}};
    for (std::size_t i = 0; i < from.size(); ++i) {
      if (from[i] == to[i]) continue;
      counts["gathers"] += is_shard(from[i]) ? 1 : 0;
      counts["reduces"] += is_partial(from[i]) ? 1 : 0;
      counts["cuts"] += is_shard(to[i]) ? 1 : 0;
    }
    for (const auto& [name, count] : counts) most[name] = std::max(most[name], count);
  }
  Traits traits;
  for (const auto& [name, count] : most) traits[name] = std::to_string(count);
  return traits;
}

}  // namespace

std::vector<Key> mesh_keys() {
  return {mesh_key(),
          setup_key({"ranks", [](std::string_view text) { return spell_list(parse_ranks(text), ","); },
                     [](const Case& c) {
                       return spell_list(ascending_mesh(parse_mesh_shape(c["mesh"])).ranks, ",");
                     }}),
          setup_key(flag_key("flatten"))};
}

std::vector<Key> tensor_keys() {
  return joined({mesh_keys(), {shape_key("4x4"), dtype_key("dtype", "f32")}});
}

Key sharded_key(std::string name) {
  return placements_key(std::move(name), [](const Case& c) {
    return Placements(mesh_dims(c), c.shape().empty() ? Placement{Replicate{}} : Placement{Shard{0}});
  });
}

Key replicated_key(std::string name) {
  return placements_key(std::move(name), [](const Case& c) { return Placements(mesh_dims(c), Replicate{}); });
}

Key key_like(std::string name, std::string other) {
  return placements_key(std::move(name),
                        [other = std::move(other)](const Case& c) { return c.placements(other); });
}

Key gradient_key(std::string name, std::string other) {
  return placements_key(std::move(name), [other = std::move(other)](const Case& c) {
    return gradient_placements(c.placements(other));
  });
}

Mesh mesh_of(const Case& c) { return {parse_mesh_shape(c["mesh"]), parse_ranks(c["ranks"])}; }

void validate_tensor_case(const Case& c, const Strings& fed, const Strings& asked) {
  const Mesh mesh = mesh_of(c);
  require(std::ranges::is_permutation(mesh.ranks, ascending_mesh(mesh.shape).ranks),
          fmt::format("ranks must list each of 0 to {} once", c.world() - 1));
  for (const Strings* keys : {&fed, &asked}) {
    for (const std::string& key : *keys) {
      if (!c.gives(key)) continue;
      const Placements placements = c.placements(key);
      require(placements.size() == mesh.shape.size(),
              fmt::format("{}={} needs one placement for each dimension of mesh={}", key, c[key], c["mesh"]));
      require(keys == &asked || fits(placements, c.shape().size()),
              fmt::format("{}={} shards a dimension that shape={} lacks", key, c[key], c["shape"]));
    }
  }
  if (c.has("dtype")) validate_autograd(c);
  if (!fed.empty() || !asked.empty()) require_fits_in_memory(c, 1);
}

bool shards_alike(const Placements& a, const Placements& b, std::size_t ndim) {
  return std::ranges::equal(
      with_positive_dims(a, ndim), with_positive_dims(b, ndim),
      [](const Placement& x, const Placement& y) { return x == y || (!is_shard(x) && !is_shard(y)); });
}

Traits tensor_traits(const Case& c, const Strings& keys, const std::vector<Move>& moves) {
  const Mesh mesh = mesh_of(c);
  const Shape shape = c.shape();
  Traits traits = {{"mesh_dims", std::to_string(mesh.shape.size())},
                   {"unit_axis", std::ranges::count(mesh.shape, 1) > 0 ? "1" : "0"},
                   {"falling_ranks", rises_along_every_dim(mesh) ? "0" : "1"}};
  const auto note = [&](const std::string& name, bool holds) {
    traits[name] = holds || traits[name] == "1" ? "1" : "0";
  };

  std::vector<Placements> lists;
  for (const std::string& key : keys) {
    const Placements placements = c.stated_placements(key).value_or(Placements{});
    const bool uneven = fits(placements, shape.size()) && !shards_evenly(shape, mesh, placements);
    note("sharded_" + key, std::ranges::any_of(placements, is_shard));
    note("partial_" + key, has_partial(placements));
    note("uneven", uneven);
    note("uneven_" + key, uneven);
    note("negative_" + key, placements != with_positive_dims(placements, shape.size()));
    for (const ReduceOp op : {ReduceOp::sum, ReduceOp::avg, ReduceOp::prod}) {
      note(fmt::format("partial_{}", name_of(op)), std::ranges::count(partial_ops(placements), op) > 0);
    }
    note("partial_other",
         std::ranges::any_of(partial_ops(placements), [](ReduceOp op) { return op != ReduceOp::sum; }));
    note("missing_dim", !fits(placements, shape.size()));
    note("empty_" + key, fits(placements, shape.size()) && leaves_a_rank_empty(shape, mesh, placements));
    note("strided_shard", c[key].find("SS") != std::string::npos);
    lists.push_back(placements);
  }
  note("nested", nests(lists, shape.size(), false));
  traits.merge(move_traits(shape.size(), moves));
  return traits;
}

std::map<std::string, std::string> tensor_trait_phrases() {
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
          {"cuts>=1", "shards are cut"}};
}

}  // namespace rankdiff
