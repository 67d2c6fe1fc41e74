#include "harness/drivers/nccl/nccl.h"

#include <fmt/core.h>

#include "cases/core/notation.h"
#include "cases/suites/collective/collective.h"
#include "harness/drivers/native/torch_home.h"
#include "harness/drivers/nccl/api.h"
#include "matrix/os/process.h"

namespace rankdiff {
namespace {

// NCCL takes addresses and counts, so it can neither see strides nor refuse a wrong size.
bool is_plain_memory(const Case& c) {
  if (c.suite().name == "nccl") return true;
  const Operation& op = operation_of(c);
  return !returns_results(c["entry"]) && contains(op.entries, c["entry"]) && op.form != Form::barrier &&
         contains({"contiguous", "offset"}, c["layout"]) && !c.gives("invalid") && !c.gives("out_dtype");
}

std::string library_of(const TorchHome& home) {
  for (const fs::path& folder : {home.wheels / "nccl/lib", home.lib}) {
    if (fs::exists(folder / "libnccl.so.2")) return (folder / "libnccl.so.2").string();
  }
  return "";
}

Strings prepare_nccl(const Launch& launch) {
  const bool is_library = fs::path(launch.location).filename().string().find(".so") != std::string::npos;
  const TorchHome home = is_library ? TorchHome{} : find_torch_home(launch);
  Strings command = {this_program().string(), std::string(kServeNccl)};
  std::ranges::move(server_arguments(launch, home.build), std::back_inserter(command));
  command.push_back(is_library ? fs::absolute(launch.location).string() : library_of(home));
  return command;
}

Program nccl_program(const Call& call) {
  return call.c.suite().name == "nccl" ? nccl_transfer_program(call) : nccl_collective_program(call);
}

// Its buffers are made and checked by rankdiff's kernels, so this script is not stand-alone.
std::string nccl_script(const ScriptRequest& request, const Program& program) {
  std::string comment;
  for (const std::string& line : split(steps_of(program), '\n'))
    comment += line.empty() ? "#\n" : "#   " + line + "\n";
  return fmt::format(
      "#!/bin/sh\n# {}\n#\n# Usage: sh THIS_FILE PATH_OF_LIBNCCL_SO, with rankdiff on PATH. It exits as "
      "`rankdiff run` does. The steps are:\n{}"
      "exec rankdiff run --strict --shrink 0 --case {} --library \"$@\"\n",
      one_line(request.title), comment, request.c.id());
}

}  // namespace

Driver nccl_driver() {
  return {{"nccl", {"collective", "nccl"}, is_plain_memory},
          Api::nccl,
          {"nccl"},
          prepare_nccl,
          nccl_program,
          nccl_dtype_name,
          nccl_script};
}

std::string nccl_dtype_name(DType dtype) {
  using enum DType;
  constexpr std::array<DType, nccl::kTypes.size()> kOrder = {i8,  u8,  i32, u32,  i64,    u64,
                                                             f16, f32, f64, bf16, e4m3fn, e5m2};
  const auto* found = std::ranges::find(kOrder, dtype);
  return found == kOrder.end() ? spell(dtype) : std::string(nccl::kTypes.at(found - kOrder.begin()));
}

std::string nccl_op_name(ReduceOp op) {
  using enum ReduceOp;
  constexpr std::array<ReduceOp, nccl::kOps.size()> kOrder = {sum, prod, max, min, avg};
  const auto* found = std::ranges::find(kOrder, op);
  return found == kOrder.end() ? "" : std::string(nccl::kOps.at(found - kOrder.begin()));
}

}  // namespace rankdiff
