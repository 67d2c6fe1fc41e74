// The `names` suite as torch programs.
#include <fmt/core.h>

#include "cases/suites/names/tree.h"
#include "harness/drivers/torch/torch.h"

namespace rankdiff {
namespace {

std::string wrapped(const Case& c, Wrapper wrapper, const std::string& module) {
  if (wrapper == Wrapper::fsdp1)
    return fmt::format("{0} = FSDP({0}, device_id=device{1})\n", module,
                       c.flag("orig_params") ? ", use_orig_params=True" : "");
  if (wrapper == Wrapper::fully_shard) return fmt::format("fully_shard({}, mesh=mesh)\n", module);
  if (wrapper == Wrapper::ddp)
    return fmt::format("{0} = torch.nn.parallel.DistributedDataParallel({0})\n", module);
  if (wrapper == Wrapper::checkpoint) return fmt::format("{0} = checkpoint_wrapper({0})\n", module);
  return fmt::format("{0} = torch.compile({0}, backend=\"eager\")\n", module);
}

// Makes the module under the name `variable`.
std::string module_lines(const Case& c, const Module& module, const std::string& variable) {
  if (module.wrapper != Wrapper::none)
    return module_lines(c, module.children.at(0), variable) + wrapped(c, module.wrapper, variable);
  std::string text = variable + " = torch.nn.Identity()\n";
  for (const Member& parameter : module.parameters)
    text += fmt::format("{}.{} = parameter({})\n", variable, parameter.name, parameter.identity);
  for (const Member& buffer : module.buffers)
    text += fmt::format("{}.register_buffer(\"{}\", inputs[{}].clone(){})\n", variable, buffer.name,
                        buffer.identity, buffer.persistent ? "" : ", persistent=False");
  const std::string below = variable == "model" ? "child" : "grand" + variable;
  for (const Module& child : module.children)
    text += module_lines(c, child, below) +
            fmt::format("{}.add_module(\"{}\", {})\n", variable, child.name, below);
  return text;
}

std::string listing_lines(const Case& c) {
  std::string listing = fmt::format("model.{}()", c["api"]);
  if (c["api"] == "get_model_state_dict")
    listing = fmt::format(
        "get_model_state_dict(model{})",
        uses_wrapper(c, Wrapper::fsdp1) ? ", options=StateDictOptions(full_state_dict=True)" : "");
  if (c["api"].ends_with("state_dict")) listing += ".items()";
  listing = fmt::format("{}({})", order_is_open(c) ? "sorted" : "list", listing);
  std::string text = fmt::format(
      "listed = {}\nnames = [name for name, _ in listed]\nvalues = [value.detach().clone() for _, value in "
      "listed]\n",
      listing);
  if (c.gives("context")) return "with FSDP.summon_full_params(model):\n" + indented(text, 4);
  if (!c.flag("orig_params") || c["api"] != "named_parameters") return text;
  return text + R"(pieces = [None] * world
dist.all_gather_object(pieces, [value.flatten().tolist() for value in values])
for i, name in enumerate(names):
    if "_fsdp_wrapped_module" in name.split("."):
        values[i] = torch.tensor([x for of_rank in pieces for x in of_rank[i]])
)";
}

}  // namespace

Program torch_names_program(const Call& call) {
  const Case& c = call.c;
  Program program{.imports = "import functools\n"};
  if (uses_wrapper(c, Wrapper::fsdp1)) {
    program.imports += "from torch.distributed.fsdp import FullyShardedDataParallel as FSDP\n";
    program.needs.emplace_back("FSDP device_id");
    if (c.flag("orig_params")) program.needs.emplace_back("FSDP use_orig_params");
  }
  if (uses_wrapper(c, Wrapper::fully_shard)) {
    program.setup =
        "from torch.distributed.device_mesh import DeviceMesh\nmesh = DeviceMesh(device.type, "
        "list(range(world)))\n";
    program.imports += "from torch.distributed.fsdp import fully_shard\n";
  }
  if (uses_wrapper(c, Wrapper::checkpoint))
    program.imports +=
        "from torch.distributed.algorithms._checkpoint.checkpoint_wrapper import checkpoint_wrapper\n";
  if (uses_wrapper(c, Wrapper::compile)) program.needs.emplace_back("torch.compile");
  if (c["api"] == "get_model_state_dict")
    program.imports +=
        "from torch.distributed.checkpoint.state_dict import StateDictOptions, get_model_state_dict\n";
  program.body = "parameter = functools.cache(lambda i: torch.nn.Parameter(inputs[i].clone()))\n" +
                 module_lines(c, tree_of(c), "model") + listing_lines(c);
  return program;
}

}  // namespace rankdiff
