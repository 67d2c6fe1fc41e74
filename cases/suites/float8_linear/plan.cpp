// Turns a float8_linear case into buffers and checks.
#include <cmath>

#include "cases/core/backend.h"
#include "cases/suites/float8_linear/layer.h"
#include "reference/float8/tensor_cores.h"

namespace rankdiff {
namespace {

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

    for (const Unscaling unscaling :
         case_.flag("emulate")
             ? std::vector{Unscaling::divide_first}
             : std::vector{Unscaling::multiply_first, Unscaling::together_last, Unscaling::in_turn_last}) {
      layer->unscaling = unscaling;
      std::vector<LinearTensors>& results = legal_.emplace_back();
      for (const LinearTensors& batch : batches_) results.push_back(run(*layer, batch, steps_));
    }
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

  static void allow(Expected& expected, Tensor tensor) {
    if (std::ranges::count(expected.alternatives, tensor) == 0)
      expected.alternatives.push_back(std::move(tensor));
  }

  // N4: a sum of zeros has either sign, depending on where it starts.
  void expect_activation(const std::string& name, const char* rule, const Field& field,
                         const Placement& placement) {
    for (int rank = 0; rank < mesh_.size(); ++rank) {
      Expected expected{{}, false};
      for (const std::vector<LinearTensors>& results : legal_)
        allow(expected, part(field(results[rank % results.size()]), placement, rank));
      if (!sure_.empty()) expected.unsure = part(field(sure_[rank % sure_.size()]), placement, rank);
      plan_.checks.push_back({name, rule, LocalCheck{rank, std::move(expected)}});
    }
  }

  // F8: fully_shard averages the ranks' gradients, in any order.
  void expect_parameter(const std::string& name, const char* rule, const Field& field,
                        const Placement& placement) {
    Expected expected{{}, false};
    for (const std::vector<LinearTensors>& results : legal_) {
      std::vector<Tensor> terms;
      std::ranges::transform(results, std::back_inserter(terms), field);
      if (terms == expected.terms) continue;
      for (Tensor& legal : terms.size() > 1 ? legal_reductions(ReduceOp::avg, terms) : terms)
        allow(expected, std::move(legal));
      if (terms.size() > 1 && expected.terms.empty())
        std::tie(expected.terms, expected.op) = std::pair(terms, ReduceOp::avg);
    }
    if (!sure_.empty()) {
      std::vector<Tensor> terms;
      std::ranges::transform(sure_, std::back_inserter(terms), field);
      expected.unsure = reduce(ReduceOp::sum, terms);
    }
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
  std::vector<std::vector<LinearTensors>> legal_;  // for each way to unscale, the results of each batch
  std::vector<LinearTensors> sure_;  // on a GPU, those of each batch with NaN for what F10 leaves open
  Plan plan_;
};

}  // namespace

Plan plan_float8_linear(const Case& c, const Conventions& conventions, const Float8Steps& steps) {
  return c.gives("saturate") ? plan_saturation(c, steps) : LayerPlanner(c, steps).finish(conventions);
}

}  // namespace rankdiff
