#include "harness/drivers/paddle/paddle.h"

#include "cases/core/keys.h"
#include "cases/suites/collective/collective.h"
#include "cases/suites/dtensor/keys.h"
#include "harness/drivers/interpreter.h"
#include "harness/drivers/python/python.h"

namespace rankdiff {

Files paddle_driver_files();
Files paddle_programs();

namespace {

bool paddle_has_collective(const Case& c) {
  static const Strings calls = {"all_reduce",
                                "broadcast",
                                "reduce",
                                "gather",
                                "scatter",
                                "all_gather",
                                "all_gather_into_tensor",
                                "reduce_scatter",
                                "reduce_scatter_tensor",
                                "all_to_all",
                                "all_to_all_single",
                                "send"};
  const bool splits = c["splits"] == "even" || c["op"] == "all_to_all_single";
  return contains(calls, c["op"]) && c["entry"] == "function" && c["group"] != "raw" &&
         c["addressing"] == "global" && !is_bitwise(reduce_op_of(c)) && splits && c["form"] == "concat" &&
         !c.gives("out_dtype") && !c.gives("invalid") && group_size(c) > 1;
}

// A dimension that is negative or missing, which Paddle takes as an index out of bounds.
bool has_foreign_dim(const Case& c) {
  return std::ranges::any_of(Strings{"from", "to", "out", "grad", "incoming"}, [&](const std::string& key) {
    return c.gives(key) && (mentions(c[key], "S-") || !fits(c.placements(key), c.shape().size()));
  });
}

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

// One process has no process group.
bool paddle_has(const Case& c) {
  if (c.suite().name == "cast") return !mentions(c.id(), "fnuz");
  if (c.world() == 1 || c.gives("compile") || mentions(c.id(), "fnuz")) return false;
  return c.has("op") ? paddle_has_collective(c) : paddle_has_dist_call(c);
}

Program paddle_program(const Call& call) {
  Program program = python_program(call);
  program.may_corrupt = call.c.has("mesh") && has_foreign_dim(call.c);
  return program;
}

Files paddle_files() { return with_programs(paddle_driver_files(), paddle_programs()); }

Strings prepare_paddle(const Launch& launch) {
  if (!launch.code.cases.empty()) throw RunError("cases of your own need torch");
  return python_server(launch, paddle_files(), "rankdiff_paddle_server.py");
}

}  // namespace

Driver paddle_driver() {
  return {{"paddle", suites_of(paddle_programs()), paddle_has},
          Api::paddle,
          {"gloo", "nccl"},
          prepare_paddle,
          paddle_program,
          python_dtype_name,
          nullptr,
          "paddlepaddle",
          paddle_files};
}

}  // namespace rankdiff
