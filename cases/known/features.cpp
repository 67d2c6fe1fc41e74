#include "cases/known/features.h"

#include "cases/known/conditions.h"

namespace rankdiff {

std::map<std::string, std::string> feature_files();

Strings features_used_by(const Traits& traits) {
  static const auto table = [] {
    std::vector<std::pair<std::string, Condition>> rows;
    for (const std::string& line : split(feature_files().at("features.txt"), '\n')) {
      if (line.empty() || line[0] == '#') continue;
      const Strings sides = split(line, ':');
      rows.emplace_back(sides[0], checked_condition(sides.at(1)));
    }
    return rows;
  }();
  Strings features;
  for (const auto& [name, condition] : table) {
    if (holds(condition, traits)) add_once(features, name);
  }
  return features;
}

}  // namespace rankdiff
