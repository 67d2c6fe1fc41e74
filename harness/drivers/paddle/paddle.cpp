#include "harness/drivers/paddle/paddle.h"

#include <fmt/core.h>

#include "harness/drivers/interpreter.h"
#include "harness/drivers/python/text.h"

namespace rankdiff {

Files paddle_driver_files();

namespace {

// One process has no process group.
bool paddle_has(const Case& c) {
  if (c.suite().name == "cast") return !mentions(c.id(), "fnuz");
  if (c.world() == 1 || mentions(c.id(), "fnuz")) return false;
  return c.has("op") ? paddle_has_collective(c) : paddle_has_dist_call(c);
}

Program paddle_program(const Call& call) {
  if (call.c.suite().name == "cast")
    return {.body = fmt::format("output = input.astype(paddle.{})\n", python_dtype_name(call.c.dtype("to")))};
  return call.c.has("op") ? paddle_collective_program(call) : paddle_dist_program(call);
}

Strings prepare_paddle(const Launch& launch) {
  if (!launch.code.cases.empty()) throw RunError("cases of your own need torch");
  return python_server(launch, paddle_driver_files(), "rankdiff_paddle_server.py");
}

}  // namespace

Driver paddle_driver() {
  return {{"paddle",
           {"redistribute", "to_local", "from_local", "distribute", "local_map", "local_matmul", "collective",
            "cast"},
           paddle_has},
          Api::paddle,
          {"gloo", "nccl"},
          prepare_paddle,
          paddle_program,
          python_dtype_name,
          paddle_script,
          ".py",
          "paddlepaddle"};
}

}  // namespace rankdiff
