// A [[command]] of the config: a script of the user's that is launched on every build, as torchrun would.
#pragma once

#include "cases/model/text.h"

namespace rankdiff {

struct Command {
  std::string name;
  std::string run;  // what follows `python`, in the words of a shell
  int world = 2;
  double timeout = 0;  // in seconds; 0 if the config names none
  std::string folder;  // in which it starts

  [[nodiscard]] std::string id() const { return "user/mesh=" + std::to_string(world) + "/name=" + name; }
};

// Takes off what people type before a script, such as "python". Throws UsageError if it cannot be launched.
Command checked_command(Command command);

}  // namespace rankdiff
