// The `fsdp` suite as torch programs.
#include <fmt/core.h>

#include "cases/core/notation.h"
#include "harness/drivers/python/text.h"
#include "harness/drivers/torch/torch.h"
#include "reference/modules/training.h"

namespace rankdiff {
namespace {

bool is_fsdp1(const Case& c) { return c["wrapper"] == "fsdp1"; }

// The call that shards `module` over `mesh`.
std::string shard_call(const Case& c) {
  Strings types;
  for (const char* key : {"param_dtype", "reduce_dtype"}) {
    if (c.gives(key)) types.push_back(fmt::format("{}=torch.{}", key, python_dtype_name(c.dtype(key))));
  }
  if (!is_fsdp1(c))
    return fmt::format("fully_shard(module, mesh=mesh, reshard_after_forward={}{})",
                       c.flag("reshard") ? "True" : "False",
                       types.empty() ? "" : ", mp_policy=MixedPrecisionPolicy(" + join(types, ", ") + ")");
  return fmt::format(
      "FSDP(module, device_id=device, device_mesh=mesh, sharding_strategy=ShardingStrategy.{} if mesh.ndim "
      "== 1 else ShardingStrategy.{}{}{})",
      c.flag("reshard") ? "FULL_SHARD" : "SHARD_GRAD_OP",
      c.flag("reshard") ? "HYBRID_SHARD" : "_HYBRID_SHARD_ZERO2",
      c.flag("orig_params") ? ", use_orig_params=True" : "",
      types.empty() ? "" : ", mixed_precision=MixedPrecision(" + join(types, ", ") + ")");
}

std::string model_lines(const Case& c) {
  return fmt::format(R"(def sharded_model(mesh, tensors):
    shard = lambda module: {0}
    layers = [torch.nn.Linear({1}, {2}), torch.nn.Linear({2}, {3})]
    layers[0].weight, layers[0].bias, layers[1].weight, layers[1].bias = (torch.nn.Parameter(t.clone()) for t in tensors)
{4}    return shard(torch.nn.Sequential(layers[0], torch.nn.ReLU(), layers[1]))
def parameters_of(model):
{5}model = sharded_model(mesh, initial)
optimizer = torch.optim.SGD(model.parameters(), lr={6})
)",
                     shard_call(c), c.shape()[0], c.shape()[1], c.shape()[2],
                     c["units"] == "layers" ? "    layers = [shard(layer) for layer in layers]\n" : "",
                     is_fsdp1(c) ? "    with FSDP.summon_full_params(model):\n        return "
                                   "[p.detach().clone() for p in model.parameters()]\n"
                                 : "    return [p.detach().clone() for p in model.parameters()]\n",
                     kLearningRate);
}

std::string step_lines(const Case& c) {
  std::string text = "results = []\n";
  for (int i = 0; i < c.integer("batches"); ++i) {
    const std::string pass =
        fmt::format("results.append(model(inputs[{0}]))\nresults[{0}].backward(incoming[{0}])\n", i);
    const bool syncs = c["sync"] == "each" || i + 1 == c.integer("batches");
    if (c["sync"] == "last" && !is_fsdp1(c))
      text += fmt::format("model.set_requires_gradient_sync({})\n", syncs ? "True" : "False");
    text += syncs || !is_fsdp1(c) ? pass : "with model.no_sync():\n" + indented(pass, 4);
  }
  const std::string grads = "grads = [p.grad.clone() for p in model.parameters()]\n";
  return text + "outputs = results\noptimizer.step()\n" +
         (c.flag("orig_params") ? "with FSDP.summon_full_params(model, with_grads=True):\n    " : "") +
         grads + "updated = parameters_of(model)\n";
}

// A checkpoint is loaded into a model of zeros, so that whatever it leaves out shows.
constexpr const char* kCheckpointLines = R"(def transfer(call, model, path, group):
    state = get_model_state_dict(model)
    try:
        call(state, checkpoint_id=path, process_group=group)
        return state
    except dcp.CheckpointException as error:  # it is no Exception, and its first line names no cause
        text = f"{next(iter(error.failures.values()))[0]!s}\n{error}"
    raise RuntimeError(text)
def save(model, path, group=None):
    transfer(dcp.save, model, path, group)
def load(mesh, path, group=None):
    model = sharded_model(mesh, map(torch.zeros_like, initial))
    set_model_state_dict(model, transfer(dcp.load, model, path, group))
    return model
)";

std::string resizing_lines(const Case& c) {
  return fmt::format(
      R"(folder = [tempfile.mkdtemp(dir=os.path.dirname(store.path)) if rank == 0 else None]
dist.broadcast_object_list(folder)
save(model, folder[0] + "/all")
if rank < {}:
    smaller = load(other_mesh, folder[0] + "/all", other_mesh.get_group())
    resized = {}
    save(smaller, folder[0] + "/fewer", other_mesh.get_group())
dist.barrier()
loaded = parameters_of(load(mesh, folder[0] + "/fewer"))
)",
      c["other_world"],
      is_fsdp1(c) ? "parameters_of(smaller)" : "[p.full_tensor() for p in parameters_of(smaller)]");
}

std::string handover_lines(const std::string& handover) {
  const std::string path =
      handover.empty()
          ? R"(# To cross builds, set RANKDIFF_CHECKPOINT to a new folder. Run this on the old build, then on the new one.
path = os.environ.get("RANKDIFF_CHECKPOINT") or store.path + "-checkpoint")"
          : "path = " + quoted(handover);
  return path + R"(
is_saved = os.path.exists(path + "/.metadata")
dist.barrier()
if not is_saved:
    save(model, path)
loaded = parameters_of(load(mesh, path))
)";
}

}  // namespace

Program torch_fsdp_program(const Call& call) {
  const Case& c = call.c;
  const Shape mesh = parse_mesh_shape(c["mesh"]);
  Program program{
      .setup = fmt::format("from torch.distributed.device_mesh import DeviceMesh, init_device_mesh\nmesh = "
                           "init_device_mesh(device.type, tuple({}){})\n",
                           python_list(mesh),
                           mesh.size() == 2 ? R"(, mesh_dim_names=("replicate", "shard"))" : ""),
      .imports = is_fsdp1(c) ? "from torch.distributed.fsdp import FullyShardedDataParallel as FSDP, "
                               "MixedPrecision, ShardingStrategy\n"
                             : "from torch.distributed.fsdp import MixedPrecisionPolicy, fully_shard\n",
      .needs = is_fsdp1(c) ? Strings{"FSDP device_mesh"} : Strings{},
      .body = model_lines(c) + step_lines(c)};
  if (!c.gives("checkpoint")) return program;
  program.imports +=
      "import os\nimport tempfile\nimport torch.distributed.checkpoint as dcp\n"
      "from torch.distributed.checkpoint.state_dict import get_model_state_dict, set_model_state_dict\n";
  program.needs.emplace_back("dcp.save checkpoint_id");
  program.hands_over = c["checkpoint"] == "builds";
  if (!program.hands_over)
    program.setup += fmt::format("other_mesh = DeviceMesh(device.type, list(range({})))\n", c["other_world"]);
  program.body += kCheckpointLines + (program.hands_over ? handover_lines(call.handover) : resizing_lines(c));
  return program;
}

}  // namespace rankdiff
