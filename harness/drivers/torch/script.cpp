// A case as a script that needs only torch: its inputs, the driver's own program, and its checks.
#include <fmt/core.h>

#include <set>

#include "cases/core/notation.h"
#include "harness/drivers/python/text.h"
#include "harness/drivers/torch/literals.h"
#include "harness/drivers/torch/script_parts.h"
#include "harness/drivers/torch/torch.h"

namespace rankdiff {

namespace {

// The lines for each rank. Ranks with the same lines share a branch.
std::string by_rank(const Strings& lines, int first_rank) {
  std::map<std::string, Indices> ranks_of;
  for (int rank = first_rank; rank < std::ssize(lines); ++rank) ranks_of[lines[rank]].push_back(rank);
  if (ranks_of.size() == 1) return ranks_of.begin()->first;
  std::string text;
  for (int rank = first_rank; rank < std::ssize(lines); ++rank) {
    const Indices& ranks = ranks_of[lines[rank]];
    if (ranks[0] != rank || lines[rank].empty()) continue;
    text += fmt::format("if rank {}:\n{}",
                        ranks.size() == 1 ? fmt::format("== {}", rank) : "in " + python_list(ranks),
                        indented(lines[rank], 4));
  }
  return text;
}

// The program, cut before each backward.
Strings phases_of(const std::string& body) {
  Strings phases(1);
  for (const std::string& line : split(body, '\n')) {
    if (mentions(line, "autograd.grad(") || mentions(line, ".backward(")) phases.emplace_back();
    if (!line.empty()) phases.back() += line + "\n";
  }
  return phases;
}

// The first that names it, which for a result is the one that makes it.
int phase_of(const Strings& phases, const std::string& name) {
  const std::string stem = name.substr(0, name.find_first_of("[."));
  const auto found =
      std::ranges::find_if(phases, [&](const std::string& phase) { return uses(phase, stem, " ,[)"); });
  return found == phases.end() ? 0 : static_cast<int>(found - phases.begin());
}

class CaseWriter {
 public:
  CaseWriter(const ScriptRequest& request, const Program& program)
      : request_(request),
        plan_(request.plan),
        program_(program),
        phases_(phases_of(program.body)),
        world_(request.c.world()),
        guards_(
            !plan_.buffers.back().empty() &&
            (request.watches_memory || (request.c.has("layout") && request.c["layout"] != "contiguous"))) {}

  std::string function() {
    std::string text = (request_.must_answer ? program_.imports : "") + program_.setup;
    if (program_.first_rank > 0) text += fmt::format("if rank < {}:\n    return\n", program_.first_rank);
    for (const std::string& need : request_.must_answer ? Strings{} : program_.needs) {
      const Strings words = split(need, ' ');
      const std::size_t dot = words[0].rfind('.');
      const std::string owner = dot == std::string::npos ? "sys.modules[__name__]" : words[0].substr(0, dot);
      text += fmt::format("require({}, {}{})\n", owner, quoted(words[0].substr(dot + 1)),
                          words.size() > 1 ? ", " + quoted(words[1]) : "");
    }
    text += inputs() + "\n" + (guards_ ? "with watching_memory():\n" + indented(call(), 4) : call());
    return "def case(rank, world, store, device):\n" + indented(text, 4);
  }

 private:
  [[nodiscard]] std::string given(const Buffer& buffer) const {
    std::string value = tensor_literal(read(buffer.view).value_or(Tensor{}));
    if (request_.conventions.on_gpu()) value += ".to(device)";
    if (!guards_) return value;
    return fmt::format("guarded({}, {}, {}, {}, writable={})", quoted(buffer.name), value,
                       python_list(buffer.view.strides), buffer.view.offset,
                       buffer.writable ? "True" : "False");
  }

  [[nodiscard]] std::string inputs() const {
    Strings lines(world_);
    for (int rank = 0; rank < world_; ++rank) {
      std::map<std::string, Strings> lists;
      for (const char* name : {"inputs", "outputs"}) {
        if (program_.body.find(name) != std::string::npos) lists[name];
      }
      for (const Buffer& buffer : plan_.buffers[rank]) {
        const Strings parts = split(buffer.name, '[');
        if (parts.size() > 1) lists[parts[0]].push_back(given(buffer));
        if (parts.size() == 1) lines[rank] += fmt::format("{} = {}\n", buffer.name, given(buffer));
      }
      for (const auto& [name, items] : lists)
        lines[rank] += fmt::format("{} = [{}]\n", name, join(items, ", "));
    }
    return by_rank(lines, program_.first_rank);
  }

  // Each phase is checked before the next runs, since a wrong forward often makes the backward raise.
  std::string call() {
    if (!plan_.must_refuse.empty()) {
      return fmt::format("with refusal(REFUSED):  # {}\n{}", plan_.must_refuse,
                         indented(program_.body + waits(), 4)) +
             "print(f\"rank {rank}: expected an exception; actual: the call "
             "returned\")\nsys.exit(UNANSWERED)\n";
    }
    std::string text;
    for (int phase = static_cast<int>(phases_.size()) - 1; phase >= 0; --phase) {
      text.insert(0, phases_[phase] + checks(phase));
      if (const AllowedRefusal* allowed = excuse_from(phase)) {
        text = fmt::format("with refusal(UNTESTED{}):  # {}\n{}",
                           allowed->includes_lookup_errors ? ", slips=()" : "", allowed->reason,
                           indented(text, 4));
      }
    }
    return text;
  }

  // An asynchronous result may hold the exception that is wanted.
  [[nodiscard]] std::string waits() const { return request_.c.has("mesh") ? "local(output)\n" : ""; }

  [[nodiscard]] const AllowedRefusal* excuse_from(int phase) const {
    const AllowedRefusal* found = nullptr;
    for (const AllowedRefusal& allowed : plan_.allowed_refusals) {
      const int from = allowed.after.empty() ? 0 : phase_of(phases_, allowed.after) + 1;
      if (from == phase && (found == nullptr || allowed.includes_lookup_errors)) found = &allowed;
    }
    return request_.must_answer ? nullptr : found;
  }

  std::string checks(int phase) {
    std::string text;
    Strings lines(world_);
    std::string closing;
    for (const Check& check : plan_.checks) {
      if (phase_of(phases_, check.name) != phase) continue;
      const std::string subject = quoted(check.name) + ", " + check.name;
      if (const auto* local = std::get_if<LocalCheck>(&check.what)) {
        lines[local->rank] += tensor_check(subject, local->value);
      } else if (const auto* fact = std::get_if<FactCheck>(&check.what)) {
        lines[fact->rank] += fmt::format("expect({}, {})\n", subject, fact->value);
      } else if (const auto* label = std::get_if<LabelCheck>(&check.what)) {
        text += labels_check(subject, label->value.shape, label->value.placements, {});
        for (int rank = 0; rank < world_; ++rank)
          lines[rank] += tensor_check(subject, {{label->value.locals[rank]}, label->signed_zero});
      } else if (const auto* logical = std::get_if<LogicalCheck>(&check.what)) {
        text += logical_check(check.name, *logical, lines, closing);
      } else {
        const std::vector<int>& ranks = std::get<AgreementCheck>(check.what).ranks;
        closing += agreement_check(check.name, std::to_string(ranks.at(0)));
      }
    }
    return text + by_rank(lines, program_.first_rank) + closing;
  }

  static std::string legal_values(const Expected& expected) {
    Strings parts;
    for (const Tensor& legal : expected.alternatives) parts.push_back(tensor_literal(legal));
    if (expected.unsure) parts.push_back("unsure=" + tensor_literal(*expected.unsure));
    return join(parts, ", ") + (expected.signed_zero ? "" : ", signed_zero=False");
  }

  static std::string tensor_check(const std::string& subject, const Expected& expected) {
    return fmt::format("expect_tensor({}, {})\n", subject, legal_values(expected));
  }

  static std::string agreement_check(const std::string& name, const std::string& other) {
    return fmt::format(
        "expect_tensor(\"{0}, against another rank's\", {0}, *from_every_rank(\"{0} again\", {0}, store, "
        "[{1}]))\n",
        name, other);
  }

  static std::string placements_literal(const Placements& placements, const std::vector<bool>& open,
                                        std::size_t ndim) {
    Strings parts;
    for (const Placement& placement : with_positive_dims(placements, ndim))
      parts.push_back(!open.empty() && open[parts.size()] ? "None" : torch_placement(placement));
    return "[" + join(parts, ", ") + "]";
  }

  static std::string labels_check(const std::string& subject, const Shape& shape,
                                  const Placements& placements, const std::vector<bool>& open) {
    return fmt::format("expect_dtensor({}, {}, {})\n", subject, python_list(shape),
                       placements_literal(placements, open, shape.size()));
  }

  std::string logical_check(const std::string& name, const LogicalCheck& check, Strings& lines,
                            std::string& closing) const {
    const std::string subject = quoted(name) + ", " + name;
    const Shape& shape = check.value.alternatives.at(0).shape;
    std::string text = check.plain ? "" : labels_check(subject, shape, check.placements, check.open);
    if (has_partial(check.placements) || std::ranges::count(check.open, true) > 0) {
      const std::string placements =
          check.plain ? placements_literal(check.placements, {}, shape.size()) : name + ".placements";
      return text + fmt::format("expect_logical({}, mesh, {}, store, {})\n", subject, placements,
                                legal_values(check.value));
    }
    std::vector<Region> regions;
    Indices replicas;
    for (int rank = 0; rank < world_; ++rank) {
      regions.push_back(region_of(shape, check.mesh, check.placements, rank));
      replicas.push_back(std::ranges::find(regions, regions.back()) - regions.begin());
      lines[rank] += tensor_check(subject, part_of(check.value, regions.back()));
    }
    if (check.value.alternatives.size() > 1)
      closing += agreement_check(name, python_list(replicas) + "[rank]");
    return text;
  }

  const ScriptRequest& request_;
  const Plan& plan_;
  const Program& program_;
  Strings phases_;
  int world_;
  bool guards_;
};

}  // namespace

std::string torch_script(const ScriptRequest& request, const Program& program) {
  const std::string function =
      program.missing.empty()
          ? CaseWriter(request, program).function()
          : fmt::format("def case(rank, world, store, device):\n    print({})\n    sys.exit(UNTESTED)\n",
                        quoted(program.missing));
  const std::string code = function + "\n\n" + parts_for(function);

  std::string imports = "import torch\nimport torch.distributed as dist\n" + preload_lines(request.preloads) +
                        (request.must_answer ? "" : program.imports);
  for (const char* name : {"Partial", "Replicate", "Shard", "_StridedShard"}) {
    if (uses(function, name, "(") && !uses(program.imports, name, ",\n"))
      imports += fmt::format("from torch.distributed.tensor.placement_types import {}\n", name);
  }
  std::string standard;
  for (const char* name : {"contextlib", "ctypes", "faulthandler", "importlib", "inspect", "multiprocessing",
                           "os", "pickle", "runpy", "sys", "tempfile", "time", "traceback"}) {
    if (uses(code + imports, name, ".")) standard += fmt::format("import {}\n", name);
  }
  if (uses(function, "inf", ",])") || uses(function, "nan", ",])")) standard += "from math import inf, nan\n";

  return fmt::format(
      "# {}\n# {}\n#\n# Exits with 1 if the build has the defect, with 0 if it has not, and with 2 if it "
      "could not be tested.\n\n"
      "from __future__ import annotations\n\n{}\ntry:\n{}except Exception:\n    traceback.print_exc()\n    "
      "sys.exit(2)\n\n"
      "WORLD, BACKEND, TIMEOUT = {}, {}, {}\n"
      "RIGHT, UNANSWERED, REFUSED, UNTESTED, WRONG = range(5)  # what a rank can come to; the highest "
      "decides\n{}\n\n{}"
      "if __name__ == \"__main__\":\n    sys.exit(main())\n",
      opening_comment(request.title), request.c.id(), standard, indented(imports, 4), request.c.world(),
      quoted(request.conventions.backend), request.seconds() * program.slowness,
      uses(code, "guarded", "(") ? "GUARDED = []\n" : "", code);
}

}  // namespace rankdiff
