// The `collective` suite as Paddle programs: the functions of paddle.distributed, under torch's names.
#include <fmt/core.h>

#include "cases/core/notation.h"
#include "cases/suites/collective/collective.h"
#include "harness/drivers/paddle/paddle.h"

namespace rankdiff {
namespace {

// Up to the group. A call fills the list `gathered`, where it takes no buffers.
const std::map<std::string, std::string>& paddle_calls() {
  static const std::map<std::string, std::string> calls = {
      {"all_reduce", "all_reduce(inputs[0], {op}"},
      {"broadcast", "broadcast(inputs[0], {root}"},
      {"reduce", "reduce(inputs[0], {root}, {op}"},
      {"gather", "gather(inputs[0], gathered, {root}"},
      {"scatter", "scatter(outputs[0], inputs or None, {root}"},
      {"all_gather", "all_gather(gathered, inputs[0]"},
      {"all_gather_into_tensor", "stream.all_gather(outputs[0], inputs[0]"},
      {"reduce_scatter", "reduce_scatter(outputs[0], inputs, {op}"},
      {"reduce_scatter_tensor", "stream.reduce_scatter(outputs[0], inputs[0], {op}"},
      {"all_to_all", "alltoall(gathered, inputs"},
      {"all_to_all_single", "alltoall_single(outputs[0], inputs[0], {input_splits}, {output_splits}"},
      {"send", ""}};
  return calls;
}

std::string splits_of(const Call& call, const char* name) {
  if (!call.arguments.contains(name)) return "None";
  Strings rows;
  for (const Indices& row : std::get<std::vector<Indices>>(call.arguments.at(name)))
    rows.push_back("[" + spell_list(row, ", ") + "]");
  return fmt::format("[{}][group.rank]", join(rows, ", "));
}

}  // namespace

bool paddle_has_collective(const Case& c) {
  const bool splits = c["splits"] == "even" || c["op"] == "all_to_all_single";
  return paddle_calls().contains(c["op"]) && c["entry"] == "function" && c["group"] != "raw" &&
         c["addressing"] == "global" && !is_bitwise(reduce_op_of(c)) && splits && c["form"] == "concat" &&
         !c.gives("out_dtype") && !c.gives("invalid") && group_size(c) > 1;
}

Program paddle_collective_program(const Call& call) {
  const Case& c = call.c;
  const int root = c.integer("root") + first_member(c);
  Program program{.setup = c["group"] == "sub" ? "group = dist.new_group(list(range(1, world)))\n"
                                               : "group = dist.get_group()\n",
                  .first_rank = first_member(c),
                  .leaves_messages = c["op"] == "send"};
  const std::string options = c.flag("async") ? ", group=group, sync_op=False)" : ", group=group)";
  if (c["op"] == "send") {
    program.body = fmt::format(
        "if rank == {0}:\n    tasks = [dist.send(t, peer{1} for t, peer in zip(inputs, group.ranks) if peer "
        "!= rank]\n"
        "else:\n    tasks = [dist.recv(outputs[0], {0}{1}]\n",
        root, options);
  } else {
    static const Strings ops = {"SUM", "AVG", "MAX", "MIN", "PROD"};
    const std::string& text = paddle_calls().at(c["op"]);
    program.needs = {"dist." + split(text, '(')[0]};
    program.body =
        (mentions(text, "gathered") ? "gathered = []\n" : "") + std::string("tasks = [dist.") +
        fmt::format(fmt::runtime(text),
                    fmt::arg("op", "dist.ReduceOp." + ops.at(static_cast<std::size_t>(reduce_op_of(c)))),
                    fmt::arg("root", root), fmt::arg("input_splits", splits_of(call, "input_splits")),
                    fmt::arg("output_splits", splits_of(call, "output_splits"))) +
        options + "]\n";
  }
  if (c.flag("async"))
    program.body +=
        "for task in tasks:\n    task.wait()\ncompleted = all(task.is_completed() for task in tasks)\n";
  if (mentions(program.body, "gathered")) program.body += "outputs = gathered if outputs else []\n";
  return program;
}

}  // namespace rankdiff
