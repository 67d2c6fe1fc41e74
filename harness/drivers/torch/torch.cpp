#include "harness/drivers/torch/torch.h"

#include <fmt/core.h>

#include "cases/notation.h"

namespace rankdiff {

std::map<std::string, std::string> torch_driver_files();

namespace {

Program program(const Call& call) {
  const std::string& suite = call.c.suite().name;
  if (suite == "cast")
    return {.body = fmt::format("output = input.to(torch.{})\n", torch_dtype_name(call.c.dtype("to")))};
  if (suite == "float8_linear") return torch_float8_program(call);
  return suite == "collective" ? torch_collective_program(call) : torch_dtensor_program(call);
}

}  // namespace

Driver torch_driver() {
  return {"torch", torch_driver_files(), "rankdiff_server.py", program, torch_dtype_name, torch_script};
}

std::string torch_dtype_name(DType dtype) {
  static const Strings names = {"float64",       "float32",     "float16",         "bfloat16",
                                "float8_e4m3fn", "float8_e5m2", "float8_e4m3fnuz", "float8_e5m2fnuz",
                                "int64",         "int32",       "int16",           "int8",
                                "uint8",         "bool",        "complex64"};
  return names.at(static_cast<std::size_t>(dtype));
}

std::string python_list(const Indices& numbers) { return "[" + spell_list(numbers, ", ") + "]"; }

std::string torch_placement(const Placement& placement) {
  if (const auto* partial = std::get_if<Partial>(&placement))
    return fmt::format("Partial(\"{}\")", partial->op == ReduceOp::prod ? "product" : name_of(partial->op));
  const auto* shard = std::get_if<Shard>(&placement);
  if (shard == nullptr) return "Replicate()";
  if (!shard->split_factor) return fmt::format("Shard({})", shard->dim);
  return fmt::format("_StridedShard({}, split_factor={})", shard->dim, *shard->split_factor);
}

}  // namespace rankdiff
