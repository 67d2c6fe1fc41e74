#include "harness/drivers/python/python.h"

#include <charconv>
#include <nlohmann/json.hpp>

#include "cases/core/notation.h"

namespace rankdiff {
namespace {

nlohmann::json json_of(const Argument& argument) {
  return std::visit(
      []<typename Held>(const Held& held) {
        nlohmann::json json;
        if constexpr (std::is_same_v<Held, Argument::List>) {
          json = nlohmann::json::array();
          for (const Argument& item : held) json.push_back(json_of(item));
        } else if constexpr (std::is_same_v<Held, Argument::Table>) {
          json = nlohmann::json::object();
          for (const auto& [name, item] : held) json[name] = json_of(item);
        } else if constexpr (!std::is_same_v<Held, std::monostate>) {
          json = held;
        }
        return json;
      },
      argument.value);
}

nlohmann::json key_json(const std::string& key, const std::string& text) {
  if (key == "shape") return parse_shape(text);
  if (key == "mesh") return parse_mesh_shape(text);
  if (text == kNone) return nullptr;
  std::int64_t number = 0;
  const auto [end, problem] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (problem == std::errc() && end == text.data() + text.size()) return number;
  return text;
}

}  // namespace

Files with_programs(Files files, const Files& programs) {
  for (const auto& [name, text] : programs) files["rankdiff_programs/" + name] = text;
  return files;
}

Strings suites_of(const Files& programs) {
  Strings names;
  for (const auto& [name, text] : programs) {
    if (!name.starts_with('_')) names.push_back(fs::path(name).stem().string());
  }
  return names;
}

nlohmann::json case_json(const Call& call) {
  nlohmann::json json = {{"id", call.c.id()}, {"backend", call.conventions.backend}, {"in_script", false}};
  for (const Key& key : call.c.suite().keys) json[key.name] = key_json(key.name, call.c[key.name]);
  for (const auto& [name, argument] : call.arguments) json[name] = json_of(argument);
  return json;
}

Program python_program(const Call& call) {
  return {.module = call.c.suite().name, .setup = call.c.setup(), .body = case_json(call).dump()};
}

std::string python_dtype_name(DType dtype) {
  static const Strings names = {
      "float64",         "float32", "float16", "bfloat16", "float8_e4m3fn", "float8_e5m2", "float8_e4m3fnuz",
      "float8_e5m2fnuz", "int64",   "int32",   "int16",    "int8",          "uint8",       "bool",
      "complex64",       "uint32",  "uint64"};
  return names.at(static_cast<std::size_t>(dtype));
}

}  // namespace rankdiff
