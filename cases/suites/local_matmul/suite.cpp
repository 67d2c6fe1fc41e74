// The `local_matmul` suite: output = input · weight on local views, and its backward. `shape` is M x K x N.
#include <algorithm>

#include "cases/core/keys.h"
#include "cases/core/notation.h"
#include "cases/suites/compiled.h"
#include "cases/suites/dtensor/keys.h"
#include "reference/float8/float8.h"

namespace rankdiff {
namespace {

constexpr std::int64_t kLongestSide = 256;  // I5's values are below 100, so the sums stay within 24 bits

// L7: where each tensor lies, and what the caller must state for the gradients of the two local views.
struct MatmulPlacements {
  Placements input, weight, output, input_grad, weight_grad;
};

MatmulPlacements matmul_placements(const Case& c) {
  MatmulPlacements at;
  for (const std::string& style : split(c["parallel"], ',')) {
    const Placement input = style == "data" ? Shard{0} : style == "row" ? Shard{1} : Placement{};
    const Placement weight = style == "row" ? Shard{0} : style == "column" ? Shard{1} : Placement{};
    at.input.push_back(input);
    at.weight.push_back(weight);
    at.output.push_back(style == "row" ? Partial{} : style == "data" ? input : weight);
    at.input_grad.push_back(is_shard(input) ? input : Partial{});
    at.weight_grad.push_back(is_shard(weight) ? weight : Partial{});
  }
  return at;
}

Key parallel_key() {
  return {"parallel",
          [](std::string_view text) {
            for (const std::string& style : split(text, ','))
              choice_key("", {"data", "row", "column"}).normalize(style);
            return std::string(text);
          },
          [](const Case& c) { return join(Strings(parse_mesh_shape(c["mesh"]).size(), "data"), ","); }};
}

std::vector<Key> matmul_keys() {
  return joined({mesh_keys(),
                 {shape_key("12x12x12"), dtype_choice_key("dtype", {"f32", "f64"}), parallel_key(),
                  choice_key("via", {"views", "layer"}), seed_key()}});
}

void validate_matmul(const Case& c) {
  validate_tensor_case(c, {});
  const Shape shape = c.shape();
  const Mesh mesh = mesh_of(c);
  require(shape.size() == 3 && element_count(shape) > 0 && std::ranges::max(shape) <= kLongestSide,
          "shape must be MxKxN, each from 1 to 256");
  require(split(c["parallel"], ',').size() == mesh.shape.size(),
          "parallel needs one style for each dimension of mesh");
  const MatmulPlacements at = matmul_placements(c);
  require(shards_evenly({shape[0], shape[1]}, mesh, at.input) &&
              shards_evenly({shape[1], shape[2]}, mesh, at.weight),
          "a local result is wrapped without its global shape, so the shards must be even");
}

Plan plan_matmul(const Case& c, const Conventions& /*conventions*/) {
  const Shape shape = c.shape();
  const Mesh mesh = mesh_of(c);
  const MatmulPlacements at = matmul_placements(c);
  Plan plan{std::vector<std::vector<Buffer>>(c.world())};
  plan.arguments["placements"] = Argument::Table{
      {"input", spell(at.input)},           {"weight", spell(at.weight)},
      {"output", spell(at.output)},         {"gradient", spell(gradient_placements(at.output))},
      {"input_grad", spell(at.input_grad)}, {"weight_grad", spell(at.weight_grad)}};
  Random random(stable_hash(c.id()));
  const auto feed = [&](const char* name, const Shape& extents, const Placements& placements) {
    Tensor value = filled(c.dtype(), extents, 0);
    std::ranges::generate(value.elements, [&] { return from_integer(value.dtype, random.below(199) - 99); });
    const DistTensor parts = distribute(value, mesh, placements);
    for (int rank = 0; rank < c.world(); ++rank)
      plan.buffers[rank].push_back({name, lay_out(parts.locals[rank], Layout::contiguous, rank)});
    return value;
  };
  const Tensor input = feed("input", {shape[0], shape[1]}, at.input);
  const Tensor weight = feed("weight", {shape[1], shape[2]}, at.weight);
  const Tensor gradient = feed("gradient", {shape[0], shape[2]}, gradient_placements(at.output));

  // The gradients are those of one process, however the framework then places them.
  const auto expect = [&](const char* name, const Tensor& product, const Placements& placements, bool open) {
    plan.checks.push_back({name, "L7",
                           LogicalCheck{mesh,
                                        placements,
                                        std::vector<bool>(placements.size(), open),
                                        {{cast(product, c.dtype())}, false}}});
  };
  expect("output", gemm(input, transposed(weight)), at.output, false);
  expect("input_grad", gemm(gradient, weight), at.input_grad, true);
  expect("weight_grad", gemm(transposed(input), transposed(gradient)), at.weight_grad, true);
  return plan;
}

void list_matmuls(const Listing& listing, const std::function<void(const CaseId&)>& visit) {
  const bool nightly = listing.part == Listing::Part::nightly;
  if ((!nightly && listing.part != Listing::Part::smoke) || listing.world > 8) return;
  const Strings styles = {"data", "row", "column"};
  const std::string side = std::to_string(listing.world);
  std::vector<CaseId> ids;
  for (const std::string& first : styles) {
    const Shape shape = {listing.world, 2 * listing.world, 3 * listing.world};
    const CaseId id{"local_matmul",
                    {{"mesh", side},
                     {"shape", spell_shape(shape)},
                     {"parallel", first},
                     {"dtype", nightly ? "f64" : "f32"}}};
    ids.push_back(id);
    for (const std::string& second : listing.world % 4 == 0 ? styles : Strings{})
      ids.push_back(id.with("mesh", "2x" + std::to_string(listing.world / 2))
                        .with("parallel", join({first, second}, ",")));
  }
  for (const CaseId& id : ids) {
    visit(id);
    visit(id.with("via", "layer"));
  }
}

Traits matmul_traits(const Case& c) {
  Traits traits = tensor_traits(c, {}, {});
  traits["partial_output"] = has_partial(matmul_placements(c).output) ? "1" : "0";
  return traits;
}

std::vector<CaseId> matmul_variations(const Case& c) {
  std::vector<CaseId> ids;
  for (const std::string& style : split(c["parallel"], ','))
    ids.push_back(parse_case_id(c.id())
                      .without({"ranks", "flatten"})
                      .with("mesh", "2")
                      .with("shape", "2x2x2")
                      .with("parallel", style));
  return ids;
}

std::vector<CompiledSample> compiled_matmuls() {
  return compiled_mesh_samples({{"shape", "4x8x12|8x8x8"}, {"via", "views|layer"}},
                               {{"parallel", "data|row|column"}}, 1);
}

}  // namespace

Suite local_matmul_suite() {
  Suite suite = {.name = "local_matmul",
                 .keys = matmul_keys(),
                 .validate = validate_matmul,
                 .plan = plan_matmul,
                 .derived_traits = matmul_traits,
                 .variations = matmul_variations,
                 .list = list_matmuls,
                 .calls =
                     [](const CaseId&) {
                       return Strings{"to_local", "from_local", "local_map"};
                     },
                 .trait_phrases = tensor_trait_phrases()};
  return with_compiled_cases(std::move(suite), compiled_matmuls());
}

}  // namespace rankdiff
