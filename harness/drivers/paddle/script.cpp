// A case as a script that needs only Paddle.
#include <fmt/core.h>

#include <set>

#include "cases/core/notation.h"
#include "harness/drivers/interpreter.h"
#include "harness/drivers/paddle/paddle.h"
#include "harness/drivers/python/text.h"

namespace rankdiff {

Files paddle_driver_files();
Files paddle_script_files();

namespace {

std::string values_text(const std::vector<Tensor>& tensors) {
  Strings all;
  for (const Tensor& tensor : tensors) {
    Strings items;
    for (const Bits element : tensor.elements) items.push_back(spell_element(tensor.dtype, element));
    all.push_back(items.empty() ? "[]" : spell_nested(items, tensor.shape));
  }
  return join(all, ", ");
}

std::string inputs_text(const Plan& plan, const Program& program) {
  std::string text = "inputs, outputs = [], []\n";
  for (int rank = program.first_rank; rank < std::ssize(plan.buffers); ++rank) {
    text += fmt::format("if rank == {}:\n", rank);
    for (const auto& [name, view, writable, placements] : plan.buffers[rank]) {
      const std::string value = fmt::format(
          "given(\"{}\", {}, {}, {}, \"{}\")", python_dtype_name(view.dtype), python_list(view.shape),
          python_list(view.strides), view.offset, spell_bytes(view.storage));
      const Tensor tensor = read(view).value_or(Tensor{});
      if (tensor.elements.size() <= 32) text += fmt::format("    # {}\n", values_text({tensor}));
      text += name.ends_with(']') ? fmt::format("    {}.append({})\n", split(name, '[')[0], value)
                                  : fmt::format("    {} = {}\n", name, value);
    }
    if (plan.buffers[rank].empty()) text += "    pass\n";
  }
  return text;
}

std::string logical_text(const std::string& name, const LogicalCheck& check) {
  Strings placements;
  for (std::size_t i = 0; i < check.placements.size(); ++i)
    placements.push_back(check.open.at(i) ? "None" : "\"" + spell({check.placements[i]}) + "\"");
  return fmt::format("expect_logical(\"{0}\", [own[\"{0}\"] for own in held], {1}, {2}, [{3}], {4})\n", name,
                     spell_nested(split(spell_list(check.mesh.ranks, ","), ','), check.mesh.shape),
                     python_list(check.value.alternatives.at(0).shape), join(placements, ", "),
                     values_text(check.value.alternatives));
}

std::string checks_text(const Plan& plan) {
  std::string text;
  for (const Check& check : plan.checks) {
    const auto on = [&](int rank, const std::string& legal) {
      return fmt::format("expect(\"{0} on rank {1}\", held[{1}][\"{0}\"], {2})\n", check.name, rank, legal);
    };
    if (const auto* local = std::get_if<LocalCheck>(&check.what))
      text += on(local->rank, values_text(local->value.alternatives));
    if (const auto* fact = std::get_if<FactCheck>(&check.what)) text += on(fact->rank, fact->value);
    if (const auto* logical = std::get_if<LogicalCheck>(&check.what))
      text += logical_text(check.name, *logical);
    if (const auto* label = std::get_if<LabelCheck>(&check.what)) {
      const DistTensor& value = label->value;
      text += logical_text(check.name, {value.mesh,
                                        value.placements,
                                        std::vector<bool>(value.placements.size()),
                                        {{logical_value(value)}}});
    }
  }
  return text.empty() ? "pass\n" : text;
}

std::string results_text(const Plan& plan) {
  std::string text;
  for (int rank = 0; rank < std::ssize(plan.buffers); ++rank) {
    std::set<std::string> entries;
    for (const Check& check : plan.checks) {
      if (check.concerns(rank)) entries.insert(fmt::format("\"{0}\": {0}", check.name));
    }
    text += fmt::format("if rank == {}:\n    return {{{}}}\n", rank,
                        join({entries.begin(), entries.end()}, ", "));
  }
  return text;
}

// Its functions, without its imports.
std::string functions_of(const std::string& source) { return source.substr(source.find("\ndef ")); }

}  // namespace

std::string paddle_script(const ScriptRequest& request, const Program& program) {
  const Plan& plan = request.plan;
  const std::string idle =
      program.first_rank > 0 ? fmt::format("if rank < {}:\n    return {{}}\n", program.first_rank) : "";
  return fmt::format(
      R"(# {}
# {}
#
# Exits with 1 if the build has the defect, with 0 if it has not, and with 2 if it could not be tested.

from __future__ import annotations

import importlib, multiprocessing, os, pickle, re, runpy, socket, sys, tempfile, time, traceback
from math import inf, nan
from pathlib import Path

try:
    import numpy as np
    import paddle
    import paddle.distributed as dist
{}except Exception:
    traceback.print_exc()
    sys.exit(2)

WORLD, BACKEND, TIMEOUT, IF_IT_RAISES, IF_IT_LACKS = {}, "{}", {}, {}, {}


def case(rank, world):
{}

def check(held):
{}
{}
{}

if __name__ == "__main__":
    sys.exit(main())
)",
      opening_comment(request.title), request.c.id(),
      indented(preload_lines(request.preloads) + program.imports, 4), request.c.world(),
      request.conventions.backend, request.seconds(), request.code_if_it_raises(),
      request.must_answer ? 1 : 2,
      indented(
          program.setup + idle + inputs_text(plan, program) + "\n" + program.body + "\n" + results_text(plan),
          4),
      indented(checks_text(plan), 4), functions_of(paddle_driver_files().at("rankdiff_paddle_ranks.py")),
      functions_of(paddle_script_files().at("paddle_repro_parts.py")));
}

}  // namespace rankdiff
