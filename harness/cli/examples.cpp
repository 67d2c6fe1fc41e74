// The examples that end each command's help.
#include <map>
#include <string>

#include "cases/model/text.h"

namespace rankdiff {

std::string examples_of(const std::string& command) {
  static const std::map<std::string, std::string> examples = {
      {"", R"(
rankdiff run --build torch==2.12.1 --build torch==2.13.0
rankdiff init
rankdiff run --help)"},
      {"run", R"(
rankdiff run                                                  # the python3 on PATH
rankdiff run --python .venv/bin/python --build torch@latest   # is this upgrade safe?
rankdiff run collective/group=raw --world 2 --tier nightly    # a part, in depth
rankdiff run --rerun runs/monday --python fixed/bin/python    # only what failed
rankdiff run --build torch@latest --history history           # against the last good night)"},
      {"list", R"(
rankdiff list collective/op=all_reduce --world 2
rankdiff list --tier nightly --shard 1/4)"},
      {"cells", R"(
rankdiff cells --backend gloo --world 2,4)"},
      {"diff", R"(
rankdiff diff runs/monday runs/tuesday --fail-on drift)"},
      {"merge", R"(
rankdiff merge shards/* --baseline runs/last-good --out runs/tonight)"},
      {"report", R"(
rankdiff report runs/monday runs/tuesday --out site)"},
      {"explain", R"(
rankdiff explain redistribute/mesh=2x2/shape=5x3/from=S0,Psum/to=R,S1)"},
      {"repro", R"(
rankdiff repro collective/world=2/op=all_reduce/layout=strided > bug.py)"},
      {"bisect", R"(
rankdiff bisect collective/op=all_gather_into_tensor/group=raw --good 2.12.1
rankdiff bisect collective/op=all_reduce --wheels dist)"},
      {"scan", R"(
rankdiff scan mylib --python .venv/bin/python --build torch@latest)"},
      {"init", R"(
rankdiff init   # then: rankdiff run)"},
      {"doctor", R"(
rankdiff doctor --python .venv/bin/python)"},
      {"builds", R"(
rankdiff builds add torch==2.13.0
rankdiff builds list)"},
      {"builds add", R"(
rankdiff builds add torch@latest "torch==2.14.1 torchao==0.18.0"
rankdiff builds add conda:pytorch==2.13.0   # with micromamba)"},
      {"builds list", R"(
rankdiff builds list)"},
      {"builds remove", R"(
rankdiff builds remove torch==2.13.0)"},
      {"completion", R"(
source <(rankdiff completion bash)   # in ~/.bashrc
source <(rankdiff completion zsh)    # in ~/.zshrc, after compinit
rankdiff completion fish | source    # in config.fish)"},
  };
  std::string text = examples.contains(command) ? "Examples:" + indented(examples.at(command), 2) : "";
  if (command.empty() || command == "run" || command == "diff" || command == "merge" || command == "scan")
    text +=
        "\n\nExit codes: 0 nothing new is wrong; 1 a regression or a new failure; 2 bad arguments; 3 work "
        "left undone.";
  return text;
}

}  // namespace rankdiff
