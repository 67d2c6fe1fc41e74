// The DTensor suites as torch programs.
#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "cases/core/notation.h"
#include "cases/suites/dtensor/keys.h"
#include "cases/suites/local_matmul/layout.h"
#include "harness/drivers/torch/torch.h"

namespace rankdiff {
namespace {

std::string python_tuple(const Indices& numbers) {
  return "(" + spell_list(numbers, ", ") + (numbers.size() == 1 ? ",)" : ")");
}

// torch caches plans by mesh, and tells meshes apart by their names, so a flattened one gets names of its
// own.
std::string mesh_setup(const Case& c) {
  const Mesh mesh = mesh_of(c);
  Strings names;
  for (std::size_t i = 0; i < mesh.shape.size(); ++i)
    names.push_back(fmt::format("\"{}{}\"", c.flag("flatten") ? "flat" : "dim", i));
  return fmt::format(
      "from torch.distributed.device_mesh import DeviceMesh\n"
      "mesh = DeviceMesh(device.type, {}, mesh_dim_names=({},))\n{}",
      spell_nested(split(c["ranks"], ','), mesh.shape), join(names, ", "),
      c.flag("flatten") ? "mesh._flatten()\n" : "");
}

class DTensorWriter {
 public:
  explicit DTensorWriter(const Call& call) : call_(call), case_(call.c) {
    program_.setup = mesh_setup(case_);
  }

  Program finish() && {
    const std::string& suite = case_.suite().name;
    if (suite == "redistribute") redistribute();
    if (suite == "to_local") to_local();
    if (suite == "from_local") from_local();
    if (suite == "distribute") distribute();
    if (suite == "local_map") local_map();
    if (suite == "local_matmul") local_matmul();
    program_.imports = fmt::format("from torch.distributed.tensor import {}\n{}",
                                   join({names_.begin(), names_.end()}, ", "), program_.imports);
    return std::move(program_);
  }

 private:
  void redistribute() {
    leaf();
    std::string options = case_.flag("async") ? ", async_op=True" : "";
    for (const char* key : {"forward_dtype", "backward_dtype"}) {
      if (case_.gives(key))
        options += keyword("DTensor.redistribute", key, "torch." + python_dtype_name(case_.dtype(key)));
    }
    line(fmt::format("output = x.redistribute(mesh, {}{})", placements(case_.placements("to")), options));
    backward("x", true, true, is_squared(case_));
  }

  void to_local() {
    leaf();
    line(fmt::format("output = x.{}({})", case_["call"],
                     case_.gives("grad") ? "grad_placements=" + placements(case_.placements("grad")) : ""));
    backward("x", false, true, is_squared(case_));
  }

  void from_local() {
    if (order_of(case_) > 0) line("input.requires_grad_()");
    std::string options = case_.flag("infer") ? "" : global_layout(Side::input);
    if (case_.flag("run_check")) options += ", run_check=True";
    if (case_.gives("grad"))
      options += keyword("DTensor.from_local", "grad_placements", placements(case_.placements("grad")));
    line(fmt::format("output = DTensor.from_local(input, mesh, {}{})", placements(case_.placements("to")),
                     options));
    backward("input", true, false, is_squared(case_));
  }

  void distribute() {
    names_ = {"distribute_tensor"};
    if (case_.flag("requires_grad")) line("input.requires_grad_()");
    const std::string source =
        case_["source"] == "0"
            ? ""
            : keyword("distribute_tensor", "src_data_rank", case_.gives("source") ? case_["source"] : "None");
    line(fmt::format("output = distribute_tensor(input, mesh, {}{})", placements(case_.placements("to")),
                     source));
  }

  void local_map() {
    program_.imports += "from torch.distributed.tensor.experimental import local_map\n";
    leaf();
    std::string options = case_.flag("reshard") ? ", redistribute_inputs=True" : "";
    if (case_.gives("grad"))
      options +=
          keyword("local_map", "in_grad_placements", "(" + placements(case_.placements("grad")) + ",)");
    line(fmt::format("function = local_map(lambda t: {}, out_placements={}, in_placements=({},){})",
                     is_squared(case_) ? "t * t" : "t", placements(case_.placements("out")),
                     placements(case_.placements("to")), options));
    line("output = function(x)");
    backward("x", true, true, false);
  }

  void local_matmul() {
    const MatmulPlacements at = matmul_placements(case_);
    line(fmt::format("x = DTensor.from_local(input, mesh, {}).requires_grad_()", placements(at.input)));
    line(fmt::format("w = DTensor.from_local(weight, mesh, {}).requires_grad_()", placements(at.weight)));
    if (case_["via"] == "layer") {
      program_.imports += "from torch.distributed.tensor.experimental import local_map\n";
      line(fmt::format("output = local_map(torch.matmul, out_placements={}{})(x, w)", placements(at.output),
                       keyword("local_map", "in_grad_placements",
                               "(" + placements(at.input_grad) + ", " + placements(at.weight_grad) + ")")));
    } else {
      line(fmt::format("product = x.to_local(grad_placements={}) @ w.to_local(grad_placements={})",
                       placements(at.input_grad), placements(at.weight_grad)));
      line(fmt::format("output = DTensor.from_local(product, mesh, {})", placements(at.output)));
    }
    line(fmt::format("g = DTensor.from_local(gradient, mesh, {})",
                     placements(gradient_placements(at.output))));
    line("input_grad, weight_grad = torch.autograd.grad(output, (x, w), g)");
  }

  void leaf() {
    line(fmt::format("x = {}{}", wrapped("input", Side::input),
                     order_of(case_) > 0 ? ".requires_grad_()" : ""));
  }

  void backward(const std::string& leaf_name, bool wrap_gradient, bool wrap_second, bool square_output) {
    const int order = order_of(case_);
    if (order == 0) return;
    line(fmt::format("g = {}{}", wrap_gradient ? wrapped("gradient", Side::grad) : "gradient",
                     order == 2 ? ".requires_grad_()" : ""));
    line(fmt::format("(input_grad,) = torch.autograd.grad({}, {}, g{})",
                     square_output ? "output * output" : "output", leaf_name,
                     order == 2 ? ", create_graph=True" : ""));
    if (order == 1) return;
    line("h = " + (wrap_second ? wrapped("second", Side::grad) : "second"));
    line(is_squared(case_)
             ? fmt::format("gradient_grad, input_grad2 = torch.autograd.grad(input_grad, (g, {}), h)",
                           leaf_name)
             : "(gradient_grad,) = torch.autograd.grad(input_grad, g, h)");
  }

  std::string wrapped(const std::string& buffer, Side side) {
    const auto found = std::ranges::find(call_.buffers, buffer, &Buffer::name);
    if (found == call_.buffers.end()) throw std::logic_error("the plan has no buffer " + buffer);
    // The input's placements are spelled as the id spells them, negative dimensions included.
    const Placements spelled = buffer == "input" ? case_.placements("from") : found->placements;
    return fmt::format("DTensor.from_local({}, mesh, {}{})", buffer, placements(spelled),
                       global_layout(side));
  }

  [[nodiscard]] std::string global_layout(Side side) const {
    const Shape shape = case_.shape();
    const bool transposed =
        case_["layout_ranks"] == "all" && layout_of(case_, side, 0, 1) == Layout::transposed;
    return fmt::format(", shape=torch.Size({}), stride={}", python_list(shape),
                       python_tuple(transposed ? column_major_strides(shape) : row_major_strides(shape)));
  }

  std::string placements(const Placements& list) {
    Strings parts;
    for (const Placement& placement : list) parts.push_back(spelled(placement));
    return "[" + join(parts, ", ") + "]";
  }

  std::string spelled(const Placement& placement) {
    std::string text = torch_placement(placement);
    const std::string import = "from torch.distributed.tensor.placement_types import _StridedShard\n";
    if (!text.starts_with('_')) {
      names_.insert(split(text, '(')[0]);
    } else if (program_.imports.find(import) == std::string::npos) {
      program_.imports += import;
    }
    return text;
  }

  // A keyword that older builds lack.
  std::string keyword(const std::string& function, const std::string& name, const std::string& value) {
    program_.needs.push_back(function + " " + name);
    return fmt::format(", {}={}", name, value);
  }

  void line(const std::string& text) { program_.body += text + "\n"; }

  const Call& call_;
  const Case& case_;
  Program program_;
  std::set<std::string> names_ = {"DTensor"};
};

}  // namespace

Program torch_dtensor_program(const Call& call) { return DTensorWriter(call).finish(); }

}  // namespace rankdiff
