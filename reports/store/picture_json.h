// How a picture is stored. Only for sources that already include the JSON library.
#pragma once

#include <nlohmann/json.hpp>

#include "cases/model/picture.h"

namespace rankdiff {

inline void to_json(nlohmann::ordered_json& json, const Excerpt& excerpt) {
  json = {{"dtype", excerpt.dtype},
          {"shape", excerpt.shape},
          {"rows", excerpt.rows},
          {"first_column", excerpt.first_column},
          {"values", excerpt.values}};
}

inline void from_json(const nlohmann::ordered_json& json, Excerpt& excerpt) {
  excerpt = {json.at("dtype"), json.at("shape"), json.at("rows"), json.at("first_column"), json.at("values")};
}

inline void to_json(nlohmann::ordered_json& json, const Panel& panel) {
  json = {{"title", panel.title},
          {"expected", panel.expected},
          {"actual", panel.actual},
          {"differing", panel.differing},
          {"marks", panel.marks}};
}

inline void from_json(const nlohmann::ordered_json& json, Panel& panel) {
  panel = {json.at("title"), json.at("expected"), json.at("actual"), json.at("differing"), json.at("marks")};
}

}  // namespace rankdiff
