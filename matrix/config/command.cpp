#include "matrix/config/command.h"

#include <fmt/core.h>

#include <regex>

#include "cases/model/error.h"

namespace rankdiff {

Command checked_command(Command command) {
  static const std::regex name(R"(\w+)");
  static const std::regex interpreter(R"(^\s*(python[\d.]*(\s+-u)?\s+)?)");
  static const std::regex pytest(R"(^pytest(?=\s|$))");
  static const std::regex launcher(
      R"(^(torchrun|accelerate|deepspeed|mpirun|srun|-m\s+torch\.distributed\.(run|launch))(?=\s|$))");
  if (!std::regex_match(command.name, name))
    throw UsageError("a [[command]] needs a 'name' of letters, digits and _");
  command.run = std::regex_replace(std::regex_replace(command.run, interpreter, ""), pytest, "-m pytest");
  if (command.run.empty())
    throw UsageError("a [[command]] needs 'run': a script, or -m and a module, with any arguments");
  if (std::smatch found; std::regex_search(command.run, found, launcher))
    throw UsageError(
        fmt::format("leave '{}' and its options out of 'run'; rankdiff starts the ranks", found.str()));
  if (command.world < 1 || command.world > 4096) throw UsageError("'world' must be between 1 and 4096");
  if (!(command.timeout >= 0 && command.timeout <= 86400))
    throw UsageError("'timeout' must be at most 86400 seconds");
  return command;
}

}  // namespace rankdiff
