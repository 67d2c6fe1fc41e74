// How the parts of own_case.h are stored. Only for sources that already include the JSON library.
#pragma once

#include <nlohmann/json.hpp>

#include "cases/model/own_case.h"

namespace rankdiff {

inline void to_json(nlohmann::ordered_json& json, const Sketch& sketch) {
  json = {{"form", sketch.form}, {"noise", sketch.noise}, {"numbers", sketch.numbers}};
  if (!sketch.not_finite.empty()) json["not_finite"] = sketch.not_finite;
}

inline void from_json(const nlohmann::ordered_json& json, Sketch& sketch) {
  sketch = {json.at("form"), json.value("not_finite", ""), json.at("noise"), json.at("numbers")};
}

inline void to_json(nlohmann::ordered_json& json, const LayerError& layer) {
  json = {{"name", layer.name},
          {"kind", layer.kind},
          {"state", layer.state},
          {"error", layer.error},
          {"floor", layer.floor}};
}

inline void from_json(const nlohmann::ordered_json& json, LayerError& layer) {
  layer = {json.at("name"), json.at("kind"), json.at("state"), json.at("error"), json.at("floor")};
}

}  // namespace rankdiff
