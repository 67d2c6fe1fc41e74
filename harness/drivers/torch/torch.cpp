#include "harness/drivers/torch/torch.h"

#include "harness/drivers/interpreter.h"
#include "harness/drivers/python/python.h"

namespace rankdiff {

Files torch_driver_files();
Files torch_programs();
Files torch_defect_scripts();

namespace {

Files torch_files() { return with_programs(torch_driver_files(), torch_programs()); }

Strings prepare_torch(const Launch& launch) {
  return python_server(launch, torch_files(), "rankdiff_server.py");
}

bool torch_has(const Case& c) { return !c.has("mode") || c["mode"] != "static"; }

}  // namespace

Driver torch_driver() {
  return {{"torch", suites_of(torch_programs()), torch_has},
          Api::torch,
          {"gloo", "nccl"},
          prepare_torch,
          python_program,
          python_dtype_name,
          nullptr,
          "torch",
          torch_files,
          torch_defect_scripts};
}

}  // namespace rankdiff
