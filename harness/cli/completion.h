// Shell completion. The scripts only ask the program, which answers from the command line's own definition.
#pragma once

#include "cases/model/text.h"

namespace rankdiff {

// `rankdiff --complete WORD...`, where the last word is the one being typed.
inline constexpr std::string_view kComplete = "--complete";

struct Parameter {
  std::string name;  // "--tier", or "selector" for a positional one
  std::string help;
  bool takes_value = false;
  std::string type;  // choices if it is in lower case: "a|b" for one of them, "a,b" for a list
};

struct Syntax {
  std::string name;
  std::string help;
  std::vector<Parameter> parameters;
  std::vector<Syntax> commands;
};

// Lines of "WORD<tab>HELP", or the line ":files" if the shell should complete a path.
std::string completions(const Syntax& program, const Strings& words);

// Throws UsageError.
std::string completion_script(const std::string& shell);

}  // namespace rankdiff
