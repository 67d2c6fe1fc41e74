#include "harness/cli/completion.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "cases/model/error.h"
#include "cases/suites/catalog.h"

namespace rankdiff {

std::map<std::string, std::string> shell_files();

namespace {

std::string offer(const std::string& word, const std::string& typed, const std::string& help = "") {
  return word.starts_with(typed) ? fmt::format("{}\t{}\n", word, help) : "";
}

// Suites, then their keys, then the values of a key that has a list of them.
std::string offer_ids(const std::string& typed) {
  const std::size_t slash = typed.rfind('/');
  const std::string head = typed.substr(0, slash + 1);
  std::string lines;
  for (const Suite& suite : suites()) {
    if (slash == std::string::npos) lines += offer(suite.name + "/", typed);
    if (!typed.starts_with(suite.name + "/")) continue;
    for (const Key& key : suite.keys) {
      const std::string stem = head + key.name + "=";
      if (mentions(head, "/" + key.name + "=")) continue;
      if (!typed.starts_with(stem)) {
        lines += offer(stem, typed);
        continue;
      }
      for (const std::string& choice : key.choices) lines += offer(stem + choice, typed);
    }
  }
  return lines;
}

// `head` is the start of the word that is not part of the value, such as "--tier=".
std::string offer_values(const Parameter& parameter, const std::string& head, const std::string& typed) {
  const std::string& type = parameter.type;
  if (contains({"selector", "case", "--case"}, parameter.name)) return head.empty() ? offer_ids(typed) : "";
  if (!type.empty() && std::islower(static_cast<unsigned char>(type[0])) != 0) {
    const bool is_list = mentions(type, ",");
    const std::string before = is_list ? typed.substr(0, typed.rfind(',') + 1) : "";
    std::string lines;
    for (const std::string& choice : split(type, is_list ? ',' : '|')) {
      if (!contains(split(before, ','), choice))
        lines += offer(fmt::format("{}{}{}", head, before, choice), head + typed);
    }
    return lines;
  }
  const bool is_path = std::ranges::any_of(Strings{"FILE", "DIR", "PATH", "SPEC", "TEXT"},
                                           [&](const std::string& word) { return mentions(type, word); });
  return is_path ? ":files\n" : "";
}

}  // namespace

std::string completions(const Syntax& program, const Strings& words) {
  const Syntax* command = &program;
  const auto flag_with_value = [&](const std::string& name) -> const Parameter* {
    const auto found = std::ranges::find(command->parameters, name, &Parameter::name);
    return name.starts_with('-') && found != command->parameters.end() && found->takes_value ? &*found
                                                                                             : nullptr;
  };
  const Parameter* pending = nullptr;
  for (std::size_t i = 0; i + 1 < words.size(); ++i) {
    const auto next = std::ranges::find(command->commands, words[i], &Syntax::name);
    if (pending == nullptr && next != command->commands.end()) command = &*next;
    pending = pending == nullptr ? flag_with_value(words[i]) : nullptr;
  }

  const std::string typed = words.empty() ? "" : words.back();
  if (pending != nullptr) return offer_values(*pending, "", typed);
  const std::size_t equals = typed.find('=');
  if (const Parameter* flag =
          equals != std::string::npos ? flag_with_value(typed.substr(0, equals)) : nullptr)
    return offer_values(*flag, typed.substr(0, equals + 1), typed.substr(equals + 1));

  std::string lines;
  for (const Parameter& parameter : command->parameters) {
    if (!parameter.name.starts_with('-') && !typed.starts_with('-'))
      return offer_values(parameter, "", typed);
    if (typed.starts_with('-')) lines += offer(parameter.name, typed, parameter.help);
  }
  for (const Syntax& next : command->commands) lines += offer(next.name, typed, next.help);
  return lines;
}

std::string completion_script(const std::string& shell) {
  const std::map<std::string, std::string> scripts = shell_files();
  if (!scripts.contains("rankdiff." + shell))
    throw UsageError(
        fmt::format("there is no completion for '{}'; {}", shell, hint(shell, {"bash", "zsh", "fish"})));
  return scripts.at("rankdiff." + shell);
}

}  // namespace rankdiff
