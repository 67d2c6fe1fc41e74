// The `collective` suite as torch programs: one template for each entry and name.
#include <fmt/core.h>

#include <algorithm>

#include "cases/suites/collective/collective.h"
#include "harness/drivers/torch/torch.h"

namespace rankdiff {
namespace {

using Templates = std::map<std::string, std::string>;

// The arguments of torch.distributed.NAME, up to the group.
const Templates& function_arguments() {
  static const Templates templates = {
      {"all_reduce", "inputs[0], op={op}, "},
      {"broadcast", "inputs[0], {src}={root}, "},
      {"reduce", "inputs[0], {dst}={root}, op={op}, "},
      {"gather", "inputs[0], outputs or None, {dst}={root}, "},
      {"scatter", "outputs[0], inputs or None, {src}={root}, "},
      {"all_gather", "outputs, inputs[0], "},
      {"all_gather_into_tensor", "outputs[0], inputs[0], "},
      {"all_gather_single", "outputs[0], inputs[0], "},
      {"reduce_scatter", "outputs[0], inputs, op={op}, "},
      {"reduce_scatter_tensor", "outputs[0], inputs[0], op={op}, "},
      {"reduce_scatter_single", "outputs[0], inputs[0], op={op}, "},
      {"all_to_all", "outputs, inputs, "},
      {"all_to_all_single", "outputs[0], inputs[0], {output_splits}, {input_splits}, "},
      {"all_reduce_coalesced", "inputs, op={op}, "},
      {"all_gather_coalesced", "[outputs[i : i + 2] for i in range(0, len(outputs), 2)], inputs, "},
      {"barrier", ""},
  };
  return templates;
}

struct Method {
  std::string call;
  std::string options;  // the class of `opts`, where the call takes one
};

const std::map<std::string, Method>& methods() {
  static const std::map<std::string, Method> templates = {
      {"all_reduce", {"allreduce(inputs, opts)", "AllreduceOptions"}},
      {"broadcast", {"broadcast(inputs, opts)", "BroadcastOptions"}},
      {"reduce", {"reduce(inputs, opts)", "ReduceOptions"}},
      {"gather", {"gather([outputs] if outputs else [], inputs, opts)", "GatherOptions"}},
      {"scatter", {"scatter(outputs, [inputs] if inputs else [], opts)", "ScatterOptions"}},
      {"all_gather", {"allgather([outputs], inputs)"}},
      {"all_gather_into_tensor", {"_allgather_base(outputs[0], inputs[0])"}},
      {"all_gather_single", {"all_gather_single(outputs[0], inputs[0])"}},
      {"reduce_scatter", {"reduce_scatter(outputs, [inputs], opts)", "ReduceScatterOptions"}},
      {"reduce_scatter_tensor",
       {"_reduce_scatter_base(outputs[0], inputs[0], opts)", "ReduceScatterOptions"}},
      {"reduce_scatter_single",
       {"reduce_scatter_single(outputs[0], inputs[0], opts)", "ReduceScatterOptions"}},
      {"all_to_all", {"alltoall(outputs, inputs)"}},
      {"all_to_all_single", {"alltoall_base(outputs[0], inputs[0], {output_splits}, {input_splits})"}},
      {"all_reduce_coalesced", {"allreduce_coalesced(inputs, opts)", "AllreduceCoalescedOptions"}},
      {"all_gather_coalesced",
       {"allgather_coalesced([outputs[i : i + 2] for i in range(0, len(outputs), 2)], inputs)"}},
      {"all_gather_into_tensor_coalesced", {"allgather_into_tensor_coalesced(outputs, inputs)"}},
      {"all_gather_single_coalesced", {"all_gather_single_coalesced(outputs, inputs)"}},
      {"reduce_scatter_tensor_coalesced",
       {"reduce_scatter_tensor_coalesced(outputs, inputs, opts)", "ReduceScatterOptions"}},
      {"reduce_scatter_single_coalesced",
       {"reduce_scatter_single_coalesced(outputs, inputs, opts)", "ReduceScatterOptions"}},
      {"barrier", {"barrier()"}},
  };
  return templates;
}

// The arguments of torch.distributed._functional_collectives.NAME, up to the group.
const Templates& functional_arguments() {
  static const Templates templates = {
      {"all_reduce", "inputs[0], {op}"},
      {"broadcast", "inputs[0], {root}"},
      {"reduce", "inputs[0], {root}, {op}"},
      {"gather", "inputs[0], {root}"},
      {"scatter", "torch.cat(inputs), {root}"},
      {"all_gather_tensor", "inputs[0], {dim}"},
      {"all_gather_single", "inputs[0], {dim}"},
      {"reduce_scatter_tensor", "inputs[0], {op}, {dim}"},
      {"reduce_scatter_single", "inputs[0], {op}, {dim}"},
      {"all_to_all_single", "inputs[0], {output_splits}, {input_splits}"},
      {"permute_tensor", "inputs[0], {targets}"},
      {"all_reduce_coalesced", "list(inputs), {op}"},
      {"all_gather_into_tensor_coalesced", "list(inputs)"},
      {"all_gather_single_coalesced", "list(inputs)"},
      {"reduce_scatter_tensor_coalesced", "list(inputs), {op}, [{dim}, {dim}]"},
      {"reduce_scatter_single_coalesced", "list(inputs), {op}, [{dim}, {dim}]"},
  };
  return templates;
}

// The arguments of torch.distributed.nn.functional.NAME, up to the group.
const Templates& nn_arguments() {
  static const Templates templates = {
      {"all_reduce", "inputs[0], {op}"},
      {"broadcast", "inputs[0], {root}"},
      {"reduce", "inputs[0], {root}, {op}"},
      {"gather", "inputs[0], {root}"},
      {"scatter", "inputs, {root}"},
      {"all_gather", "inputs[0]"},
      {"reduce_scatter", "outputs[0], inputs, {op}"},
      {"all_to_all", "outputs, inputs"},
      {"all_to_all_single", "outputs[0], inputs[0], {output_splits}, {input_splits}"},
  };
  return templates;
}

std::string group_setup(const Call& call) {
  const Case& c = call.c;
  if (c["group"] == "default") return "group = dist.group.WORLD\n";
  if (c["group"] == "sub") return fmt::format("group = dist.new_group(list(range(1, {})))\n", c.world());
  const char* backend = call.conventions.on_gpu() ? "NCCL" : "Gloo";
  return fmt::format("group = dist.ProcessGroup{}(dist.PrefixStore(\"raw\", store), rank, world)\n", backend);
}

class Writer {
 public:
  explicit Writer(const Call& call)
      : call_(call), case_(call.c), op_(operation_of(call.c)), entry_(call.c["entry"]) {
    program_.setup = group_setup(call);
    program_.first_rank = first_member(case_);
    // ProcessGroupNCCL makes a group of calls of uneven pieces, and an exception leaves that open.
    program_.leaves_messages = call.conventions.on_gpu() && case_["splits"] == "uneven";
  }

  Program finish() && {
    if (entry_ == "functional")
      program_.imports = "import torch.distributed._functional_collectives as funcol\n";
    if (entry_ == "nn") program_.imports = "import torch.distributed.nn.functional as dist_nn\n";
    if (!contains(op_.entries, entry_)) {
      program_.missing = fmt::format("torch has no {} with entry={}", op_.name, entry_);
    } else if (returns_results(entry_)) {
      returning_call();
    } else if (op_.form == Form::point_to_point) {
      point_to_point();
    } else {
      buffer_call();
    }
    return std::move(program_);
  }

 private:
  void buffer_call() {
    const std::string key = fmt::format("\"{}\"", case_.id());
    if (op_.form == Form::barrier) {  // C12: each member signs in first, one of them late
      program_.imports = "import time\n";
      line(fmt::format("time.sleep(0.05 if rank == {} else 0)", case_.integer("root") + program_.first_rank));
      line(fmt::format("store.add({}, 1)", key));
    }
    if (entry_ == "method") {
      const Method& method = methods().at(op_.name);
      if (!method.options.empty())
        line(fmt::format("opts = torch._C._distributed_c10d.{}()", method.options));
      if (op_.reduces()) line("opts.reduceOp = {op}");
      if (has_root(op_.pattern)) line("opts.rootRank = {root}");
      line("work = " + needed("group." + method.call));
      wait("[work]");
    } else {
      const std::string call =
          needed("dist." + op_.name + "(") + function_arguments().at(op_.name) + "group=group";
      if (case_["addressing"] == "group")
        program_.needs.push_back(fmt::format("dist.{} group_{}", op_.name, flows_to_root() ? "dst" : "src"));
      line(case_.flag("async") ? "work = " + call + ", async_op=True)" : call + ")");
      if (case_.flag("async")) wait("[work]");
    }
    if (op_.form == Form::barrier) line(fmt::format("arrived = store.add({}, 0)", key));
  }

  void point_to_point() {
    program_.leaves_messages = true;
    const int size = group_size(case_);
    const int base = by_global_rank() ? program_.first_rank : 0;
    if (case_["addressing"] == "group") program_.needs.emplace_back("dist.send group_dst");
    line(program_.first_rank == 0 ? "member = rank" : "member = rank - 1");
    const auto peer = [&](const std::string& member) {
      return base == 0 ? member : fmt::format("{} + {}", member, base);
    };
    if (op_.pattern == Pattern::scatter) {
      const bool handles = entry_ == "method" || case_.flag("async");
      const std::string prefix = handles ? "i" : "";
      const std::string send =
          entry_ == "method" ? "group.send([inputs[m]], m, 0)"
                             : "dist." + prefix + "send(inputs[m], {dst}=" + peer("m") + ", group=group)";
      const std::string receive = entry_ == "method"
                                      ? "group.recv(outputs, {root}, 0)"
                                      : "dist." + prefix + "recv(outputs[0], {src}={root}, group=group)";
      line(fmt::format("if member == {}:", case_["root"]));
      line(fmt::format("    works = [{} for m in range({}) if m != member]", needed(send), size));
      line("else:\n    works = [" + needed(receive) + "]");
      if (handles) wait("works");
      return;
    }
    line("target = " + peer(fmt::format("(member + {}) % {}", case_["shift"], size)));
    line("source = " + peer(fmt::format("(member - {}) % {}", case_["shift"], size)));
    if (op_.name == "isend") {
      // NCCL deadlocks if every member of a ring sends first.
      line("send = lambda: " + needed("dist.isend(inputs[0], {dst}=target, group=group)"));
      line("receive = lambda: " + needed("dist.irecv(outputs[0], {src}=source, group=group)"));
      line("works = [send(), receive()] if " + peer("member") + " < target else [receive(), send()]");
    } else {
      const std::string keyword = by_global_rank() ? "peer" : "group_peer";
      line("send = dist.P2POp(dist.isend, inputs[0], " + keyword + "=target, group=group)");
      line("receive = dist.P2POp(dist.irecv, outputs[0], " + keyword + "=source, group=group)");
      line("works = " + needed("dist.batch_isend_irecv([send, receive])"));
    }
    wait("works");
  }

  void returning_call() {
    const int order = order_of(case_);
    if (order > 0)
      line(order == 2 ? "for t in inputs + gradients:\n    t.requires_grad_()"
                      : "for t in inputs:\n    t.requires_grad_()");
    const bool nn = entry_ == "nn";
    const std::string call = needed((nn ? "dist_nn." : "funcol.") + op_.name + "(") +
                             (nn ? nn_arguments() : functional_arguments()).at(op_.name) + ", group)" +
                             (!nn && op_.name == "gather" ? ".chunk(group.size())" : "");
    const bool returns_list = op_.coalesced || (op_.form == Form::lists && op_.pattern != Pattern::scatter &&
                                                op_.pattern != Pattern::reduce_scatter);
    line(returns_list ? "results = " + call : "results = [" + call + "]");
    if (order == 0 && !nn)
      line("results = [t.wait() if isinstance(t, funcol.AsyncCollectiveTensor) else t for t in results]");
    if (order == 0) return;
    line(fmt::format("input_grads = torch.autograd.grad({}, inputs, gradients{})",
                     is_squared(case_) ? "[t * t for t in results]" : "results",
                     order == 2 ? ", create_graph=True" : ""));
    if (order == 1) return;
    line(fmt::format("gradient_grads = torch.autograd.grad(input_grads, gradients{}, seconds)",
                     is_squared(case_) ? " + inputs" : ""));
    if (is_squared(case_)) line("input_grads2 = gradient_grads[len(gradients) :]");
  }

  // C13. The coalesced functions return a future where the others return a handle.
  void wait(const std::string& works) {
    const std::string is_done = op_.coalesced && entry_ == "function" ? "done()" : "is_completed()";
    const bool single = works == "[work]";
    line(single ? "work.wait()" : "for work in works:\n    work.wait()");
    if (call_.conventions.on_gpu()) line("torch.cuda.synchronize()");
    line(single ? "completed = work." + is_done : "completed = all(work." + is_done + " for work in works)");
  }

  [[nodiscard]] bool flows_to_root() const {
    return op_.pattern == Pattern::reduce || op_.pattern == Pattern::gather;
  }
  [[nodiscard]] bool by_global_rank() const {
    return entry_ == "nn" || (entry_ == "function" && case_["addressing"] == "global");
  }

  [[nodiscard]] std::string splits(const std::string& name) const {
    const auto found = call_.arguments.find(name);
    if (found == call_.arguments.end()) return entry_ == "method" ? "[]" : "None";
    Strings rows;
    for (const Indices& row : std::get<std::vector<Indices>>(found->second)) rows.push_back(python_list(row));
    return fmt::format("[{}][rank{}]", join(rows, ", "), program_.first_rank == 0 ? "" : " - 1");
  }

  [[nodiscard]] std::string reduce_op() const {
    std::string name = case_["reduce"] == "prod" ? "product" : case_["reduce"];
    if (entry_ == "functional") return "\"" + name + "\"";
    std::ranges::transform(name, name.begin(),
                           [](char letter) { return static_cast<char>(letter - 'a' + 'A'); });
    return "dist.ReduceOp." + name;
  }

  // Notes the name that a call begins with.
  std::string needed(std::string call) {
    program_.needs.push_back(call.substr(0, call.find('(')));
    return call;
  }

  void line(const std::string& text) {
    if (text.find('{') == std::string::npos) {
      program_.body += text + "\n";
      return;
    }
    const auto number = [&](const char* name) { return std::get<std::int64_t>(call_.arguments.at(name)); };
    Indices targets(group_size(case_));
    for (int member = 0; member < std::ssize(targets); ++member)
      targets[member] = (member + case_.integer("shift")) % std::ssize(targets);
    const std::string prefix = by_global_rank() ? "" : "group_";
    program_.body += fmt::format(
        fmt::runtime(text + "\n"), fmt::arg("op", reduce_op()), fmt::arg("dim", number("dim")),
        fmt::arg("root", number("root") + (by_global_rank() ? program_.first_rank : 0)),
        fmt::arg("src", prefix + "src"), fmt::arg("dst", prefix + "dst"),
        fmt::arg("targets", python_list(targets)), fmt::arg("input_splits", splits("input_splits")),
        fmt::arg("output_splits", splits("output_splits")));
  }

  const Call& call_;
  const Case& case_;
  const Operation& op_;
  const std::string& entry_;
  Program program_;
};

}  // namespace

Program torch_collective_program(const Call& call) { return Writer(call).finish(); }

}  // namespace rankdiff
