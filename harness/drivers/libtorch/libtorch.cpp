#include "harness/drivers/libtorch/libtorch.h"

#include <fmt/core.h>

#include "cases/core/notation.h"
#include "cases/suites/collective/collective.h"
#include "harness/drivers/libtorch/calls.h"

namespace rankdiff {
namespace {

const std::map<std::string, std::string>& libtorch_calls() {
#define RANKDIFF_TEXT(name, ...) {#name, "finish(" #__VA_ARGS__ ");\n"},
  static const std::map<std::string, std::string> calls = {RANKDIFF_LIBTORCH_CALLS(RANKDIFF_TEXT)};
#undef RANKDIFF_TEXT
  return calls;
}

// A function of torch.distributed stands for the backend's method that it ends in, whatever the kind of
// group.
bool has_a_method(const Case& c) {
  return !c.has("op") || (!returns_results(c["entry"]) && contains(operation_of(c).entries, c["entry"]) &&
                          libtorch_calls().contains(c["op"]));
}

Program collective_program(const Call& call) {
  const Case& c = call.c;
  const Operation& op = operation_of(c);
  Program program{.setup = fmt::format("// group: a raw backend of the ranks from {} on\n", first_member(c)),
                  .first_rank = first_member(c),
                  .leaves_messages = op.form == Form::point_to_point};
  if (call.arguments.contains("input_splits")) {
    program.rank_lines.resize(c.world());
    for (const char* name : {"input_splits", "output_splits"}) {
      int rank = program.first_rank;
      for (const Argument& row : call.arguments.at(name).list()) {
        Indices splits;
        for (const Argument& size : row.list()) splits.push_back(size.integer());
        program.rank_lines[rank++] += fmt::format("{} = {{{}}};\n", name, spell_list(splits, ", "));
      }
    }
  }
  static const Strings ops = {"SUM", "AVG", "MAX", "MIN", "PRODUCT", "BAND", "BOR", "BXOR"};
  if (op.reduces())
    program.body +=
        fmt::format("op = c10d::ReduceOp::{};\n", ops.at(static_cast<std::size_t>(reduce_op_of(c))));
  if (has_root(op.pattern) || op.form == Form::barrier)
    program.body += fmt::format("root = {};\n", call.arguments.at("root").integer());
  program.body += libtorch_calls().at(op.name);
  return program;
}

Program libtorch_program(const Call& call) {
  const Case& c = call.c;
  if (c.has("op")) return collective_program(call);
  return {.body = fmt::format("dtype = at::ScalarType::{};\n{}{}",
                              libtorch_dtype_name(c.dtype(c.has("to") ? "to" : "out_dtype")),
                              c.has("fast_accum") && c.flag("fast_accum") ? "fast_accum = true;\n" : "",
                              libtorch_calls().at(c.suite().name))};
}

}  // namespace

Driver libtorch_driver() {
  return {{"libtorch", {"collective", "cast", "scaled_mm"}, has_a_method},
          Api::c10d,
          {"gloo", "nccl"},
          prepare_libtorch,
          libtorch_program,
          libtorch_dtype_name,
          libtorch_script,
          "torch"};
}

std::string libtorch_dtype_name(DType dtype) {
  static const Strings names = {
      "Double",          "Float",  "Half",  "BFloat16", "Float8_e4m3fn", "Float8_e5m2", "Float8_e4m3fnuz",
      "Float8_e5m2fnuz", "Long",   "Int",   "Short",    "Char",          "Byte",        "Bool",
      "ComplexFloat",    "UInt32", "UInt64"};
  return names.at(static_cast<std::size_t>(dtype));
}

}  // namespace rankdiff
