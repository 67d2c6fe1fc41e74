// Turns a float8_linear case into buffers and checks.
#include <cmath>

#include "cases/core/backend.h"
#include "cases/suites/float8_linear/layer.h"
#include "reference/float8/tensor_cores.h"

namespace rankdiff {
namespace {

using Results = std::vector<LinearTensors>;  // one for each batch
using Field = std::function<Tensor(const LinearTensors&)>;

// F2: a scale that takes the largest finite value to four times the format's.
Plan plan_saturation(const Case& c, const Float8Steps& steps) {
  const Tensor input = draw_batches(c)[0].input;
  std::vector<float> finite = floats_of(input);
  std::erase_if(finite, [](float value) { return !std::isfinite(value); });
  const float scale = 4 * scale_for(amax(finite), {c.dtype("saturate")});
  const Quantized quantized =
      quantize(input, std::vector<float>(input.shape[0], scale), c.dtype("saturate"), steps);
  return {{{{"input", lay_out(input, Layout::contiguous, 0)},
            {"scale", lay_out(tensor_of({scale}, {}), Layout::contiguous, 1)}}},
          {},
          {{"output", "F2", LocalCheck{0, {{quantized.data}}}}}};
}

// A way to compute the layer. Within it, each element may be unscaled in any of F3's ways.
struct Method {
  Float8Linear layer;
  Strings departures;  // from what torchao does
};

// Each combination of what F1, F4 and F6 allow. torchao's own comes first.
std::vector<Method> allowed_methods(const Float8Linear& layer, bool has_bias) {
  std::vector<Method> methods = {{layer}};
  const auto also = [&](const char* departure, const std::function<void(Float8Linear&)>& change) {
    for (std::size_t i = 0, count = methods.size(); i < count; ++i) {
      Method other = methods[i];
      change(other.layer);
      other.departures.emplace_back(departure);
      methods.push_back(std::move(other));
    }
  };
  bool by_rows = false;
  also("the scale is worked out in f32", [&](Float8Linear& other) {
    for (GemmCasts* casts : {&other.output, &other.grad_input, &other.grad_weight}) {
      if (!casts->has_value()) continue;
      (*casts)->first.in_f32 = (*casts)->second.in_f32 = true;
      by_rows = by_rows || (*casts)->first.per_row;
    }
  });
  if (layer.through_bf16 && by_rows)
    also("a gemm's result does not go through bf16", [](Float8Linear& other) { other.through_bf16 = false; });
  if (has_bias)
    also("the bias is added within the gemm", [](Float8Linear& other) { other.fuses_bias = true; });
  return methods;
}

// F3's ways, with torchao's own first.
std::vector<Unscaling> unscalings(bool emulated) {
  std::vector<Unscaling> ways = {Unscaling::multiply_first, Unscaling::together_last,
                                 Unscaling::in_turn_last};
  ways.insert(emulated ? ways.begin() : ways.end(), Unscaling::divide_first);
  return ways;
}

class LayerPlanner {
 public:
  LayerPlanner(const Case& c, const Float8Steps& steps)
      : case_(c),
        parallel_(c["parallel"]),
        mesh_(ascending_mesh({c.world()})),
        batches_(draw_batches(c)),
        steps_(steps) {
    plan_.buffers.resize(c.world());
  }

  Plan finish(const Conventions& conventions) && {
    // F8: what tensor parallelism shards, of an input and of an output.
    const Placement input = parallel_ == "rowwise"   ? Shard{1}
                            : case_.flag("sequence") ? Shard{0}
                                                     : Placement{};
    const Placement output = parallel_ == "colwise" ? Shard{1} : Placement{};
    for (int rank = 0; rank < mesh_.size(); ++rank) {
      const LinearTensors& batch = batches_[rank % batches_.size()];
      feed(rank, "input", part(batch.input, input, rank));
      feed(rank, "weight", batch.weight);
      if (batch.bias) feed(rank, "bias", *batch.bias);
      feed(rank, "gradient", part(batch.output, output, rank));
    }
    std::optional<Float8Linear> layer = layer_of(case_);
    plan_.must_refuse_if(!layer, "F7: a gemm has one of its two casts disabled");
    if (!layer) return std::move(plan_);
    consider_refusals(conventions);

    for (Method& method : allowed_methods(*layer, case_.flag("bias"))) {
      auto& [name, ways] = legal_.emplace_back();
      name = method.departures.empty() ? "the layer is computed as in torchao 0.18"
                                       : join(method.departures, ", and ");
      for (const Unscaling way : unscalings(case_.flag("emulate"))) {
        method.layer.unscaling = way;
        Results& results = ways.emplace_back();
        for (const LinearTensors& batch : batches_) results.push_back(run(method.layer, batch, steps_));
      }
    }
    layer->unscaling = case_.flag("emulate") ? Unscaling::divide_first : Unscaling::in_turn_last;
    for (std::size_t i = 0; conventions.on_gpu() && i < batches_.size(); ++i)
      sure_.push_back(run(*layer, batches_[i], {steps_.amax, steps_.saturate, sure_gemm, sure_scaled_gemm}));
    for (const std::string prefix : {"", "linear_"}) {
      if (!prefix.empty() && !has_plain_twin(case_)) break;
      const char* rule = prefix.empty() ? "F4" : "F9";
      if (prefix.empty() || !case_.flag("bias"))
        expect_activation(prefix + "output", rule, &LinearTensors::output, output);
      expect_activation(prefix + "input_grad", rule, &LinearTensors::input, input);
      expect_parameter(prefix + "weight_grad", rule, &LinearTensors::weight,
                       Shard{parallel_ == "rowwise" ? 1 : 0});
      if (case_.flag("bias"))
        expect_parameter(
            prefix + "bias_grad", prefix.empty() ? "F6" : rule,
            [](const LinearTensors& all) { return all.bias.value(); }, Shard{0});
    }
    return std::move(plan_);
  }

 private:
  void consider_refusals(const Conventions& conventions) {
    const Shape shape = case_.shape();
    const std::int64_t multiple = parallel_ == "colwise" || parallel_ == "rowwise" ? 16 * case_.world() : 16;
    const bool aligned =
        (shape[0] % 16 == 0 || case_.flag("pad")) && shape[1] % multiple == 0 && shape[2] % multiple == 0;
    plan_.may_refuse_if(!case_.flag("emulate") && !aligned && conventions.on_gpu(),
                        "B5: the GPU's fp8 gemm needs multiples of 16");
    // Beside a bias, fully_shard gathers the weight as plain bytes.
    if (case_.flag("fp8_comm") && (parallel_ == "fsdp" ? !case_.flag("bias") : case_.flag("sequence")))
      consider_dtype(plan_, conventions, DType::e4m3fn);
  }

  // A rank's part of an activation, with the tokens cut into batches if the input is 3-D.
  [[nodiscard]] Tensor part(const Tensor& matrix, const Placement& placement, int rank) const {
    Tensor own = take(matrix, region_of(matrix.shape, mesh_, {placement}, rank));
    if (const int batch = case_.integer("batch"); batch > 0)
      own.shape = {batch, own.shape[0] / batch, own.shape[1]};
    return own;
  }

  void feed(int rank, const std::string& name, const Tensor& tensor) {
    std::vector<Buffer>& buffers = plan_.buffers[rank];
    buffers.push_back(
        {name, lay_out(tensor, Layout::contiguous, rank + 5 * static_cast<int>(buffers.size()))});
  }

  // What each method allows, given the tensors that `legal_of` allows for one way to unscale.
  // N4: a sum of zeros has either sign, depending on where it starts.
  Expected allowed(const std::function<std::vector<Tensor>(const Results&)>& legal_of) const {
    Expected expected{{}, false};
    std::vector<std::vector<Tensor>> runs;
    std::size_t length = 0;
    for (const auto& [name, ways] : legal_) {
      std::vector<Tensor> tensors;
      for (const Results& results : ways) {
        for (Tensor& legal : legal_of(results)) {
          if (std::ranges::count(tensors, legal) == 0) tensors.push_back(std::move(legal));
        }
      }
      if (std::ranges::count(runs, tensors) > 0) continue;
      length = std::max(length, tensors.size());
      runs.push_back(std::move(tensors));
      expected.methods.push_back(name);
    }
    for (const std::vector<Tensor>& tensors : runs) {
      for (std::size_t i = 0; i < length; ++i) expected.alternatives.push_back(tensors[i % tensors.size()]);
    }
    if (runs.size() == 1) expected.methods.clear();
    return expected;
  }

  void expect_activation(const std::string& name, const char* rule, const Field& field,
                         const Placement& placement) {
    for (int rank = 0; rank < mesh_.size(); ++rank) {
      Expected expected = allowed([&](const Results& results) {
        return std::vector{part(field(results[rank % results.size()]), placement, rank)};
      });
      if (!sure_.empty()) expected.unsure = part(field(sure_[rank % sure_.size()]), placement, rank);
      plan_.checks.push_back({name, rule, LocalCheck{rank, std::move(expected)}});
    }
  }

  // F8: fully_shard averages the ranks' gradients, in any order.
  void expect_parameter(const std::string& name, const char* rule, const Field& field,
                        const Placement& placement) {
    const auto terms_in = [&](const Results& results) {
      std::vector<Tensor> terms;
      std::ranges::transform(results, std::back_inserter(terms), field);
      return terms;
    };
    std::vector<std::pair<std::vector<Tensor>, std::vector<Tensor>>>
        averages;  // most ways give the same terms
    Expected expected = allowed([&](const Results& results) {
      std::vector<Tensor> terms = terms_in(results);
      if (terms.size() == 1) return terms;
      for (const auto& [seen, legal] : averages) {
        if (seen == terms) return legal;
      }
      return averages.emplace_back(terms, legal_reductions(ReduceOp::avg, terms)).second;
    });
    if (!averages.empty())
      std::tie(expected.terms, expected.op) = std::pair(averages[0].first, ReduceOp::avg);
    if (!sure_.empty()) expected.unsure = reduce(ReduceOp::sum, terms_in(sure_));
    if (case_.gives("parallel")) {
      plan_.checks.push_back({name, "F8", LogicalCheck{mesh_, {placement}, {false}, std::move(expected)}});
    } else {
      plan_.checks.push_back({name, rule, LocalCheck{0, std::move(expected)}});
    }
  }

  const Case& case_;
  const std::string& parallel_;
  Mesh mesh_;
  std::vector<LinearTensors> batches_;
  const Float8Steps& steps_;
  std::vector<std::pair<std::string, std::vector<Results>>> legal_;  // by method, then by way to unscale
  Results sure_;  // on a GPU, with NaN for what F10 leaves open
  Plan plan_;
};

}  // namespace

Plan plan_float8_linear(const Case& c, const Conventions& conventions, const Float8Steps& steps) {
  Plan plan = c.gives("saturate") ? plan_saturation(c, steps) : LayerPlanner(c, steps).finish(conventions);
  plan.arguments = {{"disabled_slots", disabled_slots(c)}, {"compares_with_linear", has_plain_twin(c)}};
  plan.package = "torchao";
  if (c.gives("compile")) plan.slowness = 10;
  return plan;
}

}  // namespace rankdiff
