// How suspects, differences, coverage and the history of defects are stored. Only for sources that already
// include the JSON library.
#pragma once

#include <nlohmann/json.hpp>

#include "cases/model/error.h"
#include "reports/store/run.h"

namespace rankdiff {

inline void to_json(nlohmann::ordered_json& json, const Suspect& suspect) {
  json = {{"file", suspect.file},
          {"name", suspect.name},
          {"line", suspect.line},
          {"evidence", suspect.evidence},
          {"diff", suspect.diff}};
}

inline void from_json(const nlohmann::ordered_json& json, Suspect& suspect) {
  suspect = {json.at("file"), json.at("name"), json.at("line"), json.at("evidence"), json.at("diff")};
}

inline void to_json(nlohmann::ordered_json& json, const Difference& difference) {
  json = {{"tensor", difference.tensor},
          {"what", difference.what},
          {"before", difference.before},
          {"after", difference.after}};
  if (!difference.size.empty()) json["size"] = difference.size;
}

inline void from_json(const nlohmann::ordered_json& json, Difference& difference) {
  difference = {json.at("tensor"), json.at("what"), json.at("before"), json.at("after"),
                json.value("size", "")};
}

inline void to_json(nlohmann::ordered_json& json, const ChangedFunction& function) {
  json = {{"file", function.file}, {"name", function.name}, {"line", function.line}};
  if (!function.reached_from.empty()) json["reached_from"] = function.reached_from;
}

inline void from_json(const nlohmann::ordered_json& json, ChangedFunction& function) {
  function = {json.at("file"), json.at("name"), json.at("line"), json.value("reached_from", "")};
}

// What was not checked has no counts, lest a zero be read as "nothing changed".
inline void to_json(nlohmann::ordered_json& json, const ChangeCoverage& coverage) {
  json = {{"build", coverage.build}, {"trusted", coverage.trusted}};
  if (!coverage.not_checked.empty()) {
    json["not_checked"] = coverage.not_checked;
    return;
  }
  json["trusted_version"] = coverage.trusted_version;
  json["changed"] = coverage.changed;
  json["entered"] = coverage.entered();
  json["missed"] = coverage.missed;
}

inline void from_json(const nlohmann::ordered_json& json, ChangeCoverage& coverage) {
  coverage = {json.at("build"),
              json.at("trusted"),
              json.value("trusted_version", ""),
              json.value("not_checked", ""),
              json.value("changed", std::size_t{0}),
              json.value("missed", std::vector<ChangedFunction>())};
  if (coverage.missed.size() > coverage.changed)
    throw UsageError("more functions are missed than have changed");
}

inline void to_json(nlohmann::ordered_json& json, const DefectHistory& defect) {
  json = {{"finding", defect.finding}, {"states", defect.states},       {"began", defect.began},
          {"fixed", defect.fixed},     {"way_round", defect.way_round}, {"change", defect.change},
          {"needs", defect.needs}};
}

inline void from_json(const nlohmann::ordered_json& json, DefectHistory& defect) {
  defect = {json.at("finding"),   json.at("states"), json.at("began"), json.at("fixed"),
            json.at("way_round"), json.at("change"), json.at("needs")};
}

inline void to_json(nlohmann::ordered_json& json, const RunFlags& flags) {
  json = {
      {"builds", flags.builds},     {"conditions", flags.conditions}, {"only_for_run", flags.only_for_run},
      {"releases", flags.releases}, {"needs_out", flags.needs_out},   {"needs_world", flags.needs_world}};
}

inline void from_json(const nlohmann::ordered_json& json, RunFlags& flags) {
  flags = {json.at("builds"),   json.at("conditions"), json.at("only_for_run"),
           json.at("releases"), json.at("needs_out"),  json.at("needs_world")};
}

}  // namespace rankdiff
