// The `float8_linear` suite as torchao programs.
#include <fmt/core.h>

#include "cases/suites/float8_linear/layer.h"
#include "harness/drivers/torch/torch.h"

namespace rankdiff {
namespace {

std::string config_lines(const Case& c) {
  std::string changes;
  for (const auto& [key, option] : {std::pair{"emulate", "emulate"}, {"pad", "pad_inner_dim"}}) {
    if (c.flag(key)) changes += fmt::format(", {}=True", option);
  }
  if (c.flag("fp8_comm") && c["parallel"] == "fsdp") changes += ", enable_fsdp_float8_all_gather=True";
  for (const std::string& slot : disabled_slots(c))
    changes += fmt::format(", cast_config_{0}=disabled(config.cast_config_{0})", slot);
  std::string text = fmt::format("config = Float8LinearConfig.from_recipe_name(\"{}\")\n", c["recipe"]);
  if (c.gives("disabled"))
    text += "disabled = lambda cast: CastConfig(ScalingType.DISABLED, target_dtype=cast.target_dtype)\n";
  return changes.empty() ? text : text + fmt::format("config = dataclasses.replace(config{})\n", changes);
}

std::string linear_lines(const Case& c, const std::string& name) {
  const Shape shape = c.shape();
  return fmt::format("{0} = torch.nn.Linear({1}, {2}, bias=False)\n{0}.weight = torch.nn.Parameter(weight)\n",
                     name, shape[1], shape[2]) +
         (c.flag("bias") ? name + ".bias = torch.nn.Parameter(bias)\n" : "");
}

// The layer reads CUDA's autocast state, so on the CPU that is set as well. The backward runs outside both.
std::string forward_lines(const Call& call, const std::string& statement) {
  if (!call.c.gives("autocast")) return statement + "\n";
  const std::string dtype = "torch." + python_dtype_name(call.c.dtype("autocast"));
  std::string block = fmt::format("with torch.autocast(device.type, {}):\n    {}\n", dtype, statement);
  if (call.conventions.on_gpu()) return block;
  return fmt::format(
      "torch.set_autocast_dtype(\"cuda\", {})\ntorch.set_autocast_enabled(\"cuda\", "
      "True)\ntry:\n{}finally:\n    torch.set_autocast_enabled(\"cuda\", False)\n",
      dtype, indented(block, 4));
}

void add_parallelism(Program& program, const Case& c) {
  program.setup =
      "from torch.distributed.device_mesh import DeviceMesh\nmesh = DeviceMesh(device.type, "
      "list(range(world)))\n";
  if (c["parallel"] == "fsdp") {
    program.imports += "from torch.distributed.fsdp import fully_shard\n";
    program.body += "fully_shard(layer, mesh=mesh)\n";
    return;
  }
  const std::string style = fmt::format("{}{}Parallel", c.flag("fp8_comm") ? "Float8" : "",
                                        c["parallel"] == "colwise" ? "Colwise" : "Rowwise");
  program.imports += fmt::format(
      "from torch.distributed.tensor.parallel import parallelize_module\nfrom {} import {}\n",
      c.flag("fp8_comm") ? "torchao.float8.float8_tensor_parallel" : "torch.distributed.tensor.parallel",
      style);
  if (c.flag("sequence")) program.imports += "from torch.distributed.tensor import Shard\n";
  program.body += fmt::format("parallelize_module(layer, mesh, {}({}))\n", style,
                              c.flag("sequence") ? "input_layouts=Shard(0)" : "");
}

}  // namespace

Program torch_float8_program(const Call& call) {
  const Case& c = call.c;
  Program program{.package = "torchao"};
  if (c.gives("saturate")) {
    program.imports = "from torchao.float8.float8_training_tensor import hp_tensor_and_scale_to_float8\n";
    program.body = fmt::format("output = hp_tensor_and_scale_to_float8(input, scale, torch.{})._data\n",
                               python_dtype_name(c.dtype("saturate")));
    return program;
  }
  program.imports =
      "import dataclasses\nfrom torchao.float8 import CastConfig, Float8LinearConfig, ScalingType, "
      "convert_to_float8_training\n";
  program.body = config_lines(c) + linear_lines(c, "layer") +
                 "layer = convert_to_float8_training(layer, config=config)\n";
  if (c.gives("parallel")) add_parallelism(program, c);
  if (c.gives("compile")) {
    program.slowness = 10;
    program.body +=
        fmt::format("torch.compiler.reset()\nlayer.compile(backend=\"{}\", fullgraph=True{})\n", c["compile"],
                    c["compile"] == "inductor" ? ", options={\"compile_threads\": 1}" : "");
  }
  program.body += forward_lines(call, "output = layer(input.requires_grad_())");
  program.body += "output.backward(gradient)\ninput_grad = input.grad\nweight_grad = layer.weight.grad\n";
  if (c.flag("bias")) program.body += "bias_grad = layer.bias.grad\n";
  if (has_plain_twin(c)) {
    program.body += linear_lines(c, "linear") + forward_lines(call, "linear_output = linear(input)");
    program.body += fmt::format(
        "linear_input_grad, linear_weight_grad{} = torch.autograd.grad(linear_output, (input, "
        "*linear.parameters()), gradient)\n",
        c.flag("bias") ? ", linear_bias_grad" : "");
  }
  return program;
}

}  // namespace rankdiff
