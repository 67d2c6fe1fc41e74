#include "harness/drivers/torch/own_script.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "cases/core/notation.h"

namespace rankdiff {
namespace {

// JSON's strings, numbers and lists are Python's too.
std::string as_python(const nlohmann::json& value) { return value.dump(); }

std::string script_for_command(const Command& command, const std::string& backend) {
  return fmt::format(R"("""The command {} under torchrun. It exits with 1 if a rank fails."""

import os
import shlex
import subprocess
import sys

torchrun = [sys.executable, "-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1"]
words = shlex.split({})
os.environ["RANKDIFF_BACKEND"] = "{}"
sys.exit(subprocess.call([*torchrun, "--nproc-per-node={}", *words], cwd={}))
)",
                     command.name, as_python(command.run), backend, command.world, as_python(command.folder));
}

// The modules in one namespace, so without their imports of each other.
std::string joined_modules(const Files& files) {
  std::string text = "from __future__ import annotations\n\n\nclass CannotJudgeError(Exception):\n    pass\n";
  for (const char* name : {"", "_layers", "_recording", "_start", "_parity", "_own_script"}) {
    text += "\n";
    for (const std::string& line : split(files.at(fmt::format("rankdiff{}.py", name)), '\n')) {
      if (!line.starts_with("from __future__") && !line.starts_with("from rankdiff")) text += line + "\n";
    }
  }
  return text;
}

}  // namespace

std::string script_for_own_case(const Case& c, const UserCode& code, const std::string& backend) {
  const auto command = std::ranges::find(code.commands, c["name"], &Command::name);
  if (command != code.commands.end()) return script_for_command(*command, backend);
  if (code.cases.empty())
    throw UsageError(fmt::format("'{}' is a case of your own; name its file with --user-cases", c.id()));
  Strings loaded = code.all_preloads();
  loaded.insert(loaded.end(), code.cases.begin(), code.cases.end());
  const nlohmann::json given = {{"name", c["name"]},
                                {"mesh", parse_mesh_shape(c["mesh"])},
                                {"world", c.world()},
                                {"backend", backend},
                                {"code", loaded}};
  return fmt::format(
      "\"\"\"{}, from the files that the last line names. It exits with 1 if the case fails.\"\"\"\n\n"
      "{}\nif __name__ == \"__main__\":\n    main({})\n",
      c.id(), joined_modules(driver_named("torch").files()), as_python(given));
}

}  // namespace rankdiff
