#include "reports/dashboard/trend.h"

#include <algorithm>
#include <nlohmann/json.hpp>

namespace rankdiff {
namespace {

using Json = nlohmann::ordered_json;

// Two findings are one if they share a key. A regression of one night is a failure or a fix the next, and
// another seed may change its title or its smallest case, though seldom both.
Strings keys_of(const Finding& finding) {
  const bool is_defect = finding.kind != FindingKind::drift && finding.kind != FindingKind::flaky;
  const std::string kind = is_defect ? "defect\n" : std::string(name_of(finding.kind)) + "\n";
  if (!finding.known.empty()) return {kind + finding.known};
  if (!finding.change.empty()) return {kind + finding.change + "\n" + finding.minimal};
  const std::string look = kind + finding.symptom + "\n";
  return {look + finding.minimal, look + finding.title};
}

template <std::size_t N>
Json by_name(const std::array<std::string_view, N>& names, const std::array<std::size_t, N>& counts) {
  Json json;
  for (std::size_t i = 0; i < N; ++i) json[std::string(names.at(i))] = counts.at(i);
  return json;
}

}  // namespace

Trend::Thread& Trend::thread_of(const Finding& finding) {
  const Strings keys = keys_of(finding);
  const auto seen = std::ranges::find_if(keys, [&](const std::string& key) { return by_key_.contains(key); });
  const std::size_t index = seen == keys.end() ? threads_.size() : by_key_.at(*seen);
  if (seen == keys.end()) threads_.push_back({finding.title});
  for (const std::string& key : keys) by_key_.try_emplace(key, index);
  return threads_[index];
}

void Trend::add(const std::string& name, const std::string& id, const Run& run) {
  const Strings deciding = deciding_builds(run);
  Night night{name,
              id,
              run.started,
              verdict_of(run, run.policy.value_or(Policy())),
              {},
              deciding,
              tally_of(run, deciding)};
  Strings current;
  for (const Build& build : run.builds()) {
    night.builds.push_back(build.label);
    if (!current.empty() || contains(deciding, build.label)) current.push_back(build.label);
  }
  for (std::size_t i = 0; i < run.findings.size(); ++i) {
    const Finding& finding = run.findings[i];
    thread_of(finding).sightings.push_back(
        {nights_.size(), i, standing_of(finding), contains(current, finding.build)});
  }
  nights_.push_back(std::move(night));
}

std::string Trend::json() const {
  Json trend = {{"site", "rankdiff"}, {"nights", Json::array()}, {"findings", Json::array()}};
  for (const Night& night : nights_) {
    trend["nights"].push_back({{"name", night.name},
                               {"id", night.id},
                               {"started", night.started},
                               {"verdict", night.verdict.name},
                               {"reason", night.verdict.reason},
                               {"builds", night.builds},
                               {"deciding", night.deciding},
                               {"findings", by_name(kStandingNames, night.tally.findings)},
                               {"results", by_name(kStatusNames, night.tally.results)}});
  }
  for (const Thread& thread : threads_) {
    Json seen;
    for (const auto& [night, finding, standing, current] : thread.sightings)
      seen.push_back(
          {{"night", night}, {"finding", finding}, {"standing", name_of(standing)}, {"current", current}});
    trend["findings"].push_back(
        {{"title", thread.title}, {"first_seen", nights_[thread.sightings[0].night].name}, {"seen", seen}});
  }
  return trend.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace rankdiff
