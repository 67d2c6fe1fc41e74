#include "matrix/builds/build_source.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "cases/model/error.h"

namespace rankdiff {
namespace {

// Splits "LABEL=REST".
std::pair<std::string, std::string> labelled(const std::string& value) {
  const std::size_t equals = value.find('=');
  if (equals == std::string::npos || equals + 1 == value.size() || !is_label(value.substr(0, equals)))
    return {"", value};
  return {value.substr(0, equals), value.substr(equals + 1)};
}

}  // namespace

bool is_label(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, [](unsigned char letter) {
    return std::isalnum(letter) != 0 ||
           std::string_view("._+-").find(static_cast<char>(letter)) != std::string_view::npos;
  });
}

BuildSource library_at(const std::string& path, BuildSource source) {
  if (!fs::exists(path))
    throw UsageError(fmt::format("there is no library '{}'; name a LibTorch folder or a libnccl.so", path));
  source.python = fs::absolute(path).string();
  source.is_library = true;
  return source;
}

BuildSource parse_python_flag(const std::string& value) {
  if (value.empty()) throw UsageError("--python is empty; give the path of an interpreter");
  if (fs::exists(value)) return {.python = value};
  auto [label, python] = labelled(value);
  return {.label = std::move(label), .python = with_home(python)};
}

BuildSource parse_library_flag(const std::string& value) {
  if (value.empty()) throw UsageError("--library is empty; name a LibTorch folder or a libnccl.so");
  const BuildSource source = parse_python_flag(value);
  return library_at(source.python, source);
}

BuildSource parse_build_flag(const std::string& value) {
  const auto [label, spec] = labelled(value);
  // The "=" of "torch==2.13", of "pytorch=2.13" and of "python=3.12" is not a label's.
  if (label == "python" || spec[0] == '=' || std::isdigit(static_cast<unsigned char>(spec[0])) != 0)
    return {.spec = parse_build_spec(value, ".")};
  return {.label = label, .spec = parse_build_spec(spec, ".")};
}

Strings without_build_specs(Strings arguments) {
  const std::string joined = "--build=";
  const auto stand_in = [](const std::string& value) {
    const std::string label = parse_build_flag(value).label;
    return label.empty() ? "installed" : label + "=installed";
  };
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (arguments[i].starts_with(joined)) {
      arguments[i] = joined + stand_in(arguments[i].substr(joined.size()));
    } else if (arguments[i] == "--build" && ++i < arguments.size()) {
      arguments[i] = stand_in(arguments[i]);
    }
  }
  return arguments;
}

}  // namespace rankdiff
