// A case as a shell script that compiles and runs a C++ program, with LibTorch alone.
#include <fmt/core.h>

#include <cmath>

#include "cases/core/notation.h"
#include "harness/drivers/interpreter.h"
#include "harness/drivers/libtorch/libtorch.h"

namespace rankdiff {

Files libtorch_driver_files();

namespace {

constexpr const char* kShellScript = R"script(#!/bin/sh
# {title}
# {id}
#
# Usage: sh THIS_FILE FOLDER, where the folder holds torch's include/ and lib/: a LibTorch folder,
# site-packages/torch, or a conda prefix. CXXFLAGS may name further headers, such as those of {needs}.
# Exits with 1 if the build has the defect, with 0 if it has not, and with 2 if it could not be tested.
[ -d "${{1:-}}/lib" ] || {{ echo "usage: sh $0 TORCH_FOLDER" >&2; exit 2; }}
work=$(mktemp -d) || exit 2
trap 'rm -rf "$work"' EXIT
cat >"$work/case.cpp" <<'END'
#include "parts.h"

struct Case : Script {{
  void run() {{
{body}  }}
}};

int main(int, char** argv) {{ return run_ranks<Case>(argv[1], {first}, {world}, {on_gpu}, {needs_group}); }}
END
cat >"$work/parts.h" <<'END'
{parts}END
abi=0
grep -q __cxx11 "$1/lib/libc10.so" && abi=1
${{CXX:-g++}} -std=c++20 -w -pthread -D_GLIBCXX_USE_CXX11_ABI=$abi -DUSE_DISTRIBUTED {backend} \
  -isystem "$1/include" -isystem "$1/include/torch/csrc/api/include" ${{CXXFLAGS:-}} "$work/case.cpp" -o "$work/case" \
  -L"$1/lib" -Wl,--disable-new-dtags,--allow-shlib-undefined,--no-as-needed,-rpath,"$1/lib" -ltorch_cpu -lc10{libraries} || exit 2
timeout {timeout} "$work/case" "$work/store"
case $? in
  0) echo "PASS: the build is right" ;;
  2 | 125 | 126 | 127) echo "The case could not be tested"; exit 2 ;;
  *) echo "FAIL: the build has the defect"; exit 1 ;;
esac
)script";

std::string hex_literal(std::string_view bytes) { return "\"" + spell_bytes(bytes) + "\""; }

std::string expectation(const std::string& name, const Expected& expected) {
  Strings legal;
  for (const Tensor& tensor : expected.alternatives) {
    std::string bytes;
    for (const Bits& element : tensor.elements)
      bytes.append(reinterpret_cast<const char*>(&element), format_of(tensor.dtype).bytes);
    legal.push_back(hex_literal(bytes));
  }
  std::string open;
  if (expected.unsure) {
    for (const Bits element : expected.unsure->elements)
      open += std::isnan(decode(expected.unsure->dtype, element)) ? '1' : '0';
  }
  return fmt::format("expect(\"{}\", {{{}}}, {}{});\n", name, join(legal, ", "), expected.signed_zero,
                     open.empty() ? "" : ", \"" + open + "\"");
}

std::string inputs_on(int rank, const Plan& plan, const Program& program) {
  std::string text;
  for (const Buffer& buffer : plan.buffers[rank]) {
    const View& view = buffer.view;
    text += fmt::format("give(\"{}\", at::ScalarType::{}, {{{}}}, {{{}}}, {}, {});\n", buffer.name,
                        libtorch_dtype_name(view.dtype), spell_list(view.shape, ", "),
                        spell_list(view.strides, ", "), view.offset, hex_literal(view.storage));
  }
  return text + (program.rank_lines.empty() ? "" : program.rank_lines[rank]);
}

std::string checks_on(int rank, const Plan& plan) {
  std::string text;
  for (const Check& check : plan.checks) {
    if (!check.concerns(rank) || !plan.must_refuse.empty()) continue;
    if (const auto* local = std::get_if<LocalCheck>(&check.what))
      text += expectation(check.name, local->value);
    if (const auto* fact = std::get_if<FactCheck>(&check.what))
      text += fmt::format("expect_fact(\"{}\", \"{}\");\n", check.name, fact->value);
  }
  for (const Buffer& buffer : plan.buffers[rank])
    text += fmt::format("expect_intact(\"{}\", {});\n", buffer.name, buffer.writable);
  return text;
}

std::string script_parts() {
  const Files files = libtorch_driver_files();
  std::string text = files.at("harness/drivers/libtorch/scope.h");
  for (const std::string& line : split(files.at("harness/drivers/libtorch/repro_parts.h"), '\n'))
    text += line.starts_with("#include \"") ? "" : line + "\n";
  return text;
}

}  // namespace

std::string libtorch_script(const ScriptRequest& request, const Program& program) {
  const Plan& plan = request.plan;
  const auto on_each_rank = [&](const std::function<std::string(int)>& lines) {
    std::string text;
    for (int rank = program.first_rank; rank < request.c.world(); ++rank)
      text += fmt::format("if (rank == {}) {{\n{}}}\n", rank, indented(lines(rank), 2));
    return text;
  };
  const std::string if_it_throws = Strings{"kRight", "kWrong", "kUntested"}.at(request.code_if_it_raises());
  std::string body = on_each_rank([&](int rank) { return inputs_on(rank, plan, program); }) +
                     fmt::format("attempt({}, [&] {{\n{}}});\n", if_it_throws, indented(program.body, 2)) +
                     on_each_rank([&](int rank) { return checks_on(rank, plan); });
  if (!plan.must_refuse.empty())  // another rank may be the one to refuse
    body +=
        "std::this_thread::sleep_for(std::chrono::seconds(2));\nleave(kWrong, \"expected an exception; "
        "actual: the call returned\");\n";
  const bool on_gpu = request.conventions.on_gpu();
  return fmt::format(fmt::runtime(kShellScript), fmt::arg("title", one_line(request.title)),
                     fmt::arg("id", request.c.id()), fmt::arg("needs", on_gpu ? "CUDA and NCCL" : "Gloo"),
                     fmt::arg("body", indented(body, 4)), fmt::arg("parts", script_parts()),
                     fmt::arg("first", program.first_rank), fmt::arg("world", request.c.world()),
                     fmt::arg("on_gpu", on_gpu), fmt::arg("needs_group", !program.setup.empty()),
                     fmt::arg("backend", on_gpu ? "-DUSE_C10D_NCCL" : "-DUSE_C10D_GLOO"),
                     fmt::arg("libraries", on_gpu ? " -ltorch_cuda -lc10_cuda" : ""),
                     fmt::arg("timeout", request.seconds()));
}

}  // namespace rankdiff
