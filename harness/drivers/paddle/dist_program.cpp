// The DTensor suites as Paddle programs.
#include <fmt/core.h>

#include <algorithm>

#include "cases/core/keys.h"
#include "cases/core/notation.h"
#include "cases/suites/dtensor/keys.h"
#include "cases/suites/local_matmul/layout.h"
#include "harness/drivers/paddle/paddle.h"

namespace rankdiff {
namespace {

constexpr const char* kLocalViews =
    "from paddle.distributed.auto_parallel.api import dtensor_from_local, dtensor_to_local\n";

std::string paddle_placements(const Placements& placements) {
  static const Strings ops = {"Sum", "Avg", "Max", "Min", "Prod"};
  Strings parts;
  for (const Placement& placement : placements) {
    const auto* partial = std::get_if<Partial>(&placement);
    parts.push_back(partial != nullptr    ? fmt::format("dist.Partial(dist.ReduceType.kRed{})",
                                                        ops.at(static_cast<std::size_t>(partial->op)))
                    : is_shard(placement) ? fmt::format("dist.Shard({})", std::get<Shard>(placement).dim)
                                          : "dist.Replicate()");
  }
  return "[" + join(parts, ", ") + "]";
}

class DistWriter {
 public:
  explicit DistWriter(const Call& call) : call_(call), case_(call.c) {
    Strings names;
    for (std::size_t i = 0; i < mesh_of(case_).shape.size(); ++i)
      names.push_back(fmt::format("\"dim{}\"", i));
    program_.setup =
        fmt::format("mesh = dist.ProcessMesh({}, [{}])\n",
                    spell_nested(split(case_["ranks"], ','), mesh_of(case_).shape), join(names, ", "));
  }

  Program finish() && {
    const std::string& suite = case_.suite().name;
    if (suite == "redistribute") reshard();
    if (suite == "to_local") to_local();
    if (suite == "from_local") from_local();
    if (suite == "distribute") shard_tensor();
    if (suite == "local_map") local_map();
    if (suite == "local_matmul") local_matmul();
    return std::move(program_);
  }

 private:
  void reshard() {
    if (case_["mode"] == "dynamic")
      return differentiate(leaf(), fmt::format("dist.reshard(x, mesh, {})", at("to")), true);
    // The passes that dist.to_static applies. The last leaves a program over this rank's local tensors.
    program_.imports =
        "from paddle.base.libpaddle.pir import apply_dist2dense_pass\n"
        "from paddle.distributed.auto_parallel.static.mix_to_dist_pass import apply_mix2dist_pass\n"
        "from paddle.distributed.auto_parallel.static.pir_pass import ReshardPasses, apply_partition_pass\n"
        "from paddle.distributed.auto_parallel.static.process_group import get_all_process_groups\n";
    program_.body = fmt::format(R"(feed, program = {{"x": input.numpy()}}, paddle.static.Program()
place = paddle.get_device()
paddle.enable_static()
try:
    with paddle.static.program_guard(program):
        x = dist.shard_tensor(paddle.static.data("x", [{0}], input.dtype), mesh, {1})
        y = paddle.assign(dist.reshard(x, mesh, {2}))
    shape, placements = list(y.shape), y.dist_attr().placements
    for apply in (apply_mix2dist_pass, apply_partition_pass, ReshardPasses.apply_reshard_pass, apply_dist2dense_pass):
        apply(program)
    if any(op.has_attr("ring_id") for op in program.global_block().ops):
        for group in get_all_process_groups():
            group.instantiate()
    (local,) = paddle.static.Executor(place).run(program, feed, [program.global_block().ops[-1].result(0)])
finally:
    paddle.disable_static(place)
output = paddle.Tensor(paddle.to_tensor(local), dims=shape, process_mesh=mesh, placements=placements, place=input.place)
)",
                                spell_list(case_.shape(), ", "), at("from"), at("to"));
  }

  void to_local() {
    program_.imports = kLocalViews;
    const Placements stated =
        case_.stated_placements("grad").value_or(gradient_placements(case_.placements("from")));
    differentiate(leaf(), fmt::format("dtensor_to_local(x, mesh, {})", paddle_placements(stated)), false);
  }

  void from_local() {
    program_.imports = kLocalViews;
    differentiate("input", fmt::format("dtensor_from_local(x, mesh, {})", at("to")), true);
  }

  void shard_tensor() {
    line(fmt::format("output = dist.shard_tensor(input, mesh, {}, stop_gradient={})", at("to"),
                     case_.flag("requires_grad") ? "False" : "True"));
    line("requires_grad = not output.stop_gradient");
  }

  void local_map() {
    program_.needs = {"dist.local_map"};
    line(fmt::format("function = dist.local_map(lambda t: {}, [{}], [{}], mesh{})",
                     is_squared(case_) ? "t * t" : "t", at("out"), at("to"),
                     case_.flag("reshard") ? ", reshard_inputs=True" : ""));
    differentiate(leaf(), "function(x)", true);
  }

  void local_matmul() {
    const MatmulPlacements placed = matmul_placements(case_);
    const std::string output = paddle_placements(placed.output);
    program_.imports = kLocalViews;
    line(fmt::format("x = dtensor_from_local(input, mesh, {})", paddle_placements(placed.input)));
    line(fmt::format("w = dtensor_from_local(weight, mesh, {})", paddle_placements(placed.weight)));
    line("x.stop_gradient = w.stop_gradient = False");
    if (case_["via"] == "layer") {
      program_.needs = {"dist.LocalLayer grad_dist_attrs"};
      line("class Product(dist.LocalLayer):\n    def forward(self, a, b):\n        return a @ b");
      line(fmt::format("output = Product([(mesh, {})], grad_dist_attrs=[(mesh, {}), (mesh, {})])(x, w)",
                       output, paddle_placements(placed.input_grad), paddle_placements(placed.weight_grad)));
    } else {
      line(fmt::format("product = dtensor_to_local(x, mesh, {}) @ dtensor_to_local(w, mesh, {})",
                       paddle_placements(placed.input_grad), paddle_placements(placed.weight_grad)));
      line(fmt::format("output = dtensor_from_local(product, mesh, {})", output));
    }
    line(fmt::format("output.backward(dtensor_from_local(gradient, mesh, {}))",
                     paddle_placements(gradient_placements(placed.output))));
    line("input_grad, weight_grad = x.grad, w.grad");
  }

  // paddle.grad does not take distributed tensors, so gradients are read from the leaf.
  void differentiate(const std::string& input, const std::string& call, bool wrap_gradient) {
    line("x = " + input);
    if (order_of(case_) > 0) line("x.stop_gradient = False");
    line("output = " + call);
    if (order_of(case_) > 0)
      line(fmt::format("output.backward({})\ninput_grad = x.grad",
                       wrap_gradient ? labelled("gradient") : "gradient"));
  }

  [[nodiscard]] std::string leaf() { return labelled("input"); }

  // dtensor_from_local takes no global shape, so uneven shards need the constructor that Paddle's own layers
  // use.
  [[nodiscard]] std::string labelled(const std::string& buffer) {
    const Placements& placements = std::ranges::find(call_.buffers, buffer, &Buffer::name)->placements;
    if (!shards_evenly(case_.shape(), mesh_of(case_), placements))
      return fmt::format("paddle.Tensor({0}, dims=[{1}], process_mesh=mesh, placements={2}, place={0}.place)",
                         buffer, spell_list(case_.shape(), ", "), paddle_placements(placements));
    program_.imports = kLocalViews;
    return fmt::format("dtensor_from_local({}, mesh, {})", buffer, paddle_placements(placements));
  }

  [[nodiscard]] std::string at(const char* key) const { return paddle_placements(case_.placements(key)); }
  void line(const std::string& text) { program_.body += text + "\n"; }

  const Call& call_;
  const Case& case_;
  Program program_;
};

// A dimension that is negative or missing, which Paddle takes as an index out of bounds.
bool has_foreign_dim(const Case& c) {
  return std::ranges::any_of(Strings{"from", "to", "out", "grad", "incoming"}, [&](const std::string& key) {
    return c.gives(key) && (mentions(c[key], "S-") || !fits(c.placements(key), c.shape().size()));
  });
}

}  // namespace

bool paddle_has_dist_call(const Case& c) {
  const std::string& suite = c.suite().name;
  const CaseId id = parse_case_id(c.id());
  const bool torch_only = id.without({"flatten", "forward_dtype", "backward_dtype", "async", "run_check",
                                      "call", "source"}) != id;
  if (torch_only || mentions(c.id(), "SS") || order_of(c) > 1) return false;
  // Each of these costs a group, and the fault comes before the mesh matters.
  if (has_foreign_dim(c) && mesh_of(c).shape.size() > 1) return false;
  if ((suite == "local_map" || suite == "from_local") &&
      (c.gives("grad") || !shards_evenly(c.shape(), mesh_of(c), c.placements("to"))))
    return false;
  return suite == "local_map" || !is_squared(c);
}

Program paddle_dist_program(const Call& call) {
  Program program = DistWriter(call).finish();
  program.may_corrupt = has_foreign_dim(call.c);
  return program;
}

}  // namespace rankdiff
