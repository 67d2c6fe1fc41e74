#include "harness/drivers/torch/torch.h"

#include <fmt/core.h>

#include "cases/core/notation.h"
#include "harness/drivers/interpreter.h"

namespace rankdiff {

std::map<std::string, std::string> torch_driver_files();

namespace {

Program program(const Call& call) {
  const std::string& suite = call.c.suite().name;
  if (suite == "cast")
    return {.body = fmt::format("output = input.to(torch.{})\n", python_dtype_name(call.c.dtype("to")))};
  if (suite == kUserSuite)
    return {
        .setup = fmt::format("from torch.distributed.device_mesh import init_device_mesh\nmesh = "
                             "init_device_mesh(device.type, tuple({}))\n",
                             python_list(parse_mesh_shape(call.c["mesh"]))),
        .imports = "from rankdiff_user import run_case\n",
        .body = fmt::format("returned, expected = run_case(\"{}\", rank, mesh, device)\n", call.c["name"])};
  if (suite == "scaled_mm")
    return {.needs = {"torch._scaled_mm"},
            .body = fmt::format("output = torch._scaled_mm(a, b, scale_a, scale_b, out_dtype=torch.{}{})\n",
                                python_dtype_name(call.c.dtype("out_dtype")),
                                call.c.flag("fast_accum") ? ", use_fast_accum=True" : "")};
  if (suite == "float8_linear") return torch_float8_program(call);
  if (suite == "names") return torch_names_program(call);
  if (suite == "fsdp") return torch_fsdp_program(call);
  return suite == "collective" ? torch_collective_program(call) : torch_dtensor_program(call);
}

Strings prepare(const Launch& launch) {
  return python_server(launch, torch_driver_files(), "rankdiff_server.py");
}

bool torch_has(const Case& c) { return !c.has("mode") || c["mode"] != "static"; }

}  // namespace

Driver torch_driver() {
  return {{"torch",
           {"redistribute", "to_local", "from_local", "distribute", "local_map", "local_matmul", "collective",
            "float8_linear", "cast", "scaled_mm", "names", "fsdp", kUserSuite},
           torch_has},
          Api::torch,
          {"gloo", "nccl"},
          prepare,
          program,
          python_dtype_name,
          torch_script,
          ".py",
          "torch"};
}

std::string torch_placement(const Placement& placement) {
  if (const auto* partial = std::get_if<Partial>(&placement))
    return fmt::format("Partial(\"{}\")", partial->op == ReduceOp::prod ? "product" : name_of(partial->op));
  const auto* shard = std::get_if<Shard>(&placement);
  if (shard == nullptr) return "Replicate()";
  if (!shard->split_factor) return fmt::format("Shard({})", shard->dim);
  return fmt::format("_StridedShard({}, split_factor={})", shard->dim, *shard->split_factor);
}

}  // namespace rankdiff
