#include "cases/dtensor/keys.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <utility>

#include "cases/notation.h"

namespace rankdiff {
namespace {

std::size_t mesh_dims(const Case& c) { return parse_mesh_shape(c["mesh"]).size(); }

Key placements_key(std::string name, std::function<Placements(const Case&)> fallback) {
  return {std::move(name), [](std::string_view text) { return spell(parse_placements(text)); },
          [fallback = std::move(fallback)](const Case& c) { return spell(fallback(c)); }};
}

std::string truth(bool value) { return value ? "1" : "0"; }

}  // namespace

std::vector<Key> tensor_keys() {
  return {{"mesh", [](std::string_view text) { return spell_shape(parse_mesh_shape(text)); }, [](const Case&) { return "2"; }},
          {"ranks", [](std::string_view text) { return spell_list(parse_ranks(text), ","); },
           [](const Case& c) { return spell_list(ascending_mesh(parse_mesh_shape(c["mesh"])).ranks, ","); }},
          flag_key("flatten"),
          shape_key("4x4"),
          dtype_key("dtype", "f32")};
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
  return placements_key(std::move(name), [other = std::move(other)](const Case& c) { return c.placements(other); });
}

Key gradient_key(std::string name, std::string other) {
  return placements_key(std::move(name),
                        [other = std::move(other)](const Case& c) { return gradient_placements(c.placements(other)); });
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
  validate_autograd(c);
}

bool shards_alike(const Placements& a, const Placements& b, std::size_t ndim) {
  return std::ranges::equal(with_positive_dims(a, ndim), with_positive_dims(b, ndim),
                            [](const Placement& x, const Placement& y) { return x == y || (!is_shard(x) && !is_shard(y)); });
}

Traits tensor_traits(const Case& c, const Strings& keys) {
  const Mesh mesh = mesh_of(c);
  const Shape shape = c.shape();
  bool fitting = true;
  bool uneven = false;
  bool nested = false;
  bool strided = false;
  bool negative = false;
  std::set<std::string> partials;
  for (const std::string& key : keys) {
    if (!c.gives(key)) continue;
    const Placements placements = c.placements(key);
    fitting = fitting && fits(placements, shape.size());
    uneven = uneven || (fitting && !shards_evenly(shape, mesh, placements));
    std::set<int> dims;
    for (const Placement& placement : placements) {
      if (const auto* shard = std::get_if<Shard>(&placement)) {
        nested = !dims.insert(positive_dim(shard->dim, shape.size())).second || nested;
        strided = strided || shard->split_factor;
        negative = negative || shard->dim < 0;
      }
    }
    for (const ReduceOp op : partial_ops(placements)) partials.emplace(name_of(op));
  }
  Traits traits = {{"mesh_dims", std::to_string(mesh.shape.size())},
                   {"dims", std::to_string(shape.size())},
                   {"empty", truth(element_count(shape) == 0)},
                   {"unsorted_ranks", truth(!std::ranges::is_sorted(mesh.ranks))},
                   {"falling_ranks", truth(!rises_along_every_dim(mesh))},
                   {"uneven", truth(uneven)},
                   {"nested", truth(nested)},
                   {"strided_shard", truth(strided)},
                   {"negative_dim", truth(negative)},
                   {"missing_dim", truth(!fitting)},
                   {"partial", truth(!partials.empty())}};
  for (const char* op : {"sum", "avg", "max", "min", "prod"}) traits[fmt::format("partial_{}", op)] = truth(partials.contains(op));
  return traits;
}

}  // namespace rankdiff
