// What is derived from the command line's definition: the examples in its help, and completion. Only main.cpp
// includes this, since CLI11 is slow to compile.
#pragma once

#include <CLI/CLI.hpp>

#include "harness/cli/completion.h"

namespace rankdiff {

// The end of a command's help. The program's own has the name "", and others names such as "builds add".
std::string examples_of(const std::string& command);

inline void add_examples(CLI::App& command, const std::string& name = "") {
  command.footer(examples_of(name));
  for (CLI::App* next : command.get_subcommands({}))
    add_examples(*next, name.empty() ? next->get_name() : name + " " + next->get_name());
}

inline Syntax syntax_of(const CLI::App& command) {
  Syntax syntax{command.get_name(), command.get_description()};
  for (const CLI::Option* option : command.get_options()) {
    syntax.parameters.push_back({option->get_name(), option->get_description(),
                                 option->get_items_expected_max() > 0, option->get_type_name()});
  }
  for (const CLI::App* next : command.get_subcommands({})) syntax.commands.push_back(syntax_of(*next));
  return syntax;
}

}  // namespace rankdiff
