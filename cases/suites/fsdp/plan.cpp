#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "cases/core/notation.h"
#include "cases/core/random.h"
#include "cases/suites/fsdp/step.h"
#include "cases/suites/names/holding.h"
#include "reference/modules/training.h"

namespace rankdiff {
namespace {

constexpr std::int64_t kRowsOfABatch = 2;

// I10: whole numbers of either sign, from 1 to `most`, times `scale`.
Tensor draw(const Shape& shape, std::int64_t most, double scale, Random& random) {
  Tensor tensor = filled(DType::f32, shape, 0);
  for (Bits& element : tensor.elements) {
    const auto magnitude = static_cast<double>(1 + random.below(most));
    element = encode(DType::f32, (random.one_in(2) ? magnitude : -magnitude) * scale);
  }
  return tensor;
}

// I10: what the whole numbers of a case are multiplied by.
struct Scales {
  double operand = 1;     // of parameters and inputs
  double gradient = 1;    // of every rank's incoming gradients
  double first_rank = 1;  // of rank 0's, besides
};

Scales scales_of(const Case& c, const Precision& precision) {
  const double dropped_by_a_cast = 1 + std::ldexp(1.0, -14);
  // With a multiple of the world size, the average is exact wherever the division comes.
  Scales scales{.gradient = static_cast<double>(c.world())};
  if (precision.compute != DType::f32) {
    scales.operand = dropped_by_a_cast;
    // A reduction in the compute type would then round.
    if (precision.reduce == DType::f32) scales.first_rank = std::ldexp(1.0, -10);
  } else if (precision.reduce != DType::f32 && c.integer("batches") == 1) {
    // With several batches, it is open whether the cast comes before or after their sum.
    scales.gradient *= dropped_by_a_cast;
  }
  return scales;
}

std::vector<Member> held(const Case& c, const Perceptron& tensors, Fsdp1State state) {
  const Wrapper wrapper = c["wrapper"] == "fsdp1" ? Wrapper::fsdp1 : Wrapper::fully_shard;
  Module root;
  for (const int first : {0, 2}) {
    const Module layer{std::to_string(first),
                       {{"weight", tensors.at(first), first}, {"bias", tensors.at(first + 1), first + 1}}};
    root.children.push_back(wrap(layer, c["units"] == "layers" ? wrapper : Wrapper::none));
  }
  return named_parameters(wrap(root, wrapper), state);
}

Expected& expected_of(Check& check) {
  auto* local = std::get_if<LocalCheck>(&check.what);
  return local != nullptr ? local->value : std::get<LogicalCheck>(check.what).value;
}

void expect_step(Plan& plan, const Case& c, const TrainingStep& step, const Mesh& mesh) {
  // FSDP1 can gather the gradients only of original parameters.
  const Fsdp1State state = c.flag("orig_params") ? Fsdp1State::summoned : Fsdp1State::flattened;
  expect_members(plan, "grads", "T1", held(c, step.gradients, state), mesh);
  std::vector<Member> members = held(c, step.updated, Fsdp1State::summoned);
  expect_members(plan, "updated", "T1", members, mesh);
  if (!c.gives("checkpoint")) return;
  const bool is_resized = c["checkpoint"] == "resized";
  expect_members(plan, "loaded", is_resized ? "T3" : "T4", members, mesh);
  if (!is_resized) {
    plan.steps = {Step::on_earlier_build, Step::on_live_ranks};
    return;
  }
  for (Member& member : members) member.holding = Holding::whole;
  expect_members(plan, "resized", "T3", members, ascending_mesh({c.integer("other_world")}));
}

}  // namespace

bool stays_exact(const Shape& shape, int world, int batches, std::string_view type) {
  if (type == kNone) return true;
  const std::int64_t odd_factor = world >> std::countr_zero(static_cast<unsigned>(world));
  const std::int64_t gradient =
      odd_factor * world * batches * kRowsOfABatch * std::max(shape[0] + 1, shape[2]);
  const std::int64_t output = shape[1] * (shape[0] + 1) + 1;
  return std::max(gradient, output) <= 2 << format_of(parse_dtype(type)).fraction_bits;
}

Plan plan_fsdp(const Case& c, const Conventions& /*conventions*/) {
  const Shape shape = c.shape();
  const Mesh mesh = ascending_mesh(parse_mesh_shape(c["mesh"]));
  const DType compute = c.stated_dtype("param_dtype").value_or(DType::f32);
  const Precision precision{compute, c.stated_dtype("reduce_dtype").value_or(compute)};
  const std::int64_t most = compute == DType::f32 && precision.reduce == DType::f32 ? 7 : 1;
  const Scales scales = scales_of(c, precision);

  Random random(stable_hash(c.id()));
  Plan plan{std::vector<std::vector<Buffer>>(c.world())};
  plan.arguments["learning_rate"] = kLearningRate;
  const auto feed = [&](int rank, const char* list, std::size_t index, const Tensor& tensor) {
    plan.buffers[rank].push_back(
        {fmt::format("{}[{}]", list, index), lay_out(tensor, Layout::contiguous, rank)});
  };
  Perceptron parameters;
  const std::vector<Shape> shapes = {{shape[1], shape[0]}, {shape[1]}, {shape[2], shape[1]}, {shape[2]}};
  for (std::size_t i = 0; i < shapes.size(); ++i) {
    parameters.at(i) = draw(shapes[i], most, scales.operand, random);
    for (int rank = 0; rank < c.world(); ++rank) feed(rank, "initial", i, parameters.at(i));
  }
  const int count = c.integer("batches");
  std::vector<Batch> batches;
  for (int rank = 0; rank < c.world(); ++rank) {
    for (int i = 0; i < count; ++i) {
      const double scale = scales.gradient * (rank == 0 ? scales.first_rank : 1);
      batches.push_back({draw({kRowsOfABatch, shape[0]}, most, scales.operand, random),
                         draw({kRowsOfABatch, shape[2]}, most, scale, random)});
      feed(rank, "inputs", i, batches.back().input);
      feed(rank, "incoming", i, cast(batches.back().gradient, compute));
    }
  }

  const TrainingStep step = train(parameters, batches, c.world(), precision);
  for (int i = 0; i < std::ssize(batches); ++i)
    plan.checks.push_back(
        {fmt::format("outputs[{}]", i % count), "T2", LocalCheck{i / count, {{step.outputs[i]}, false}}});
  const std::size_t first = plan.checks.size();
  expect_step(plan, c, step, mesh);
  // What each replica contributes helps to explain a result.
  const auto each = static_cast<std::ptrdiff_t>(count * mesh.shape.back());
  for (auto own = batches.begin(); each < std::ssize(batches) && own != batches.end(); own += each) {
    Plan alone;
    expect_step(alone, c, train(parameters, {own, own + each}, c.world(), precision), mesh);
    for (std::size_t i = 0; i < alone.checks.size(); ++i) {
      Expected& expected = expected_of(plan.checks[first + i]);
      expected.terms.push_back(expected_of(alone.checks[i]).alternatives[0]);
    }
  }
  return plan;
}

}  // namespace rankdiff
