#include "reports/writers/sarif.h"

#include <fmt/core.h>

#include <cctype>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <set>

namespace rankdiff {
namespace {

using nlohmann::ordered_json;

// Code scanning services want paths from the root of the checkout, which is where a scan runs.
std::string uri_of(const std::string& file) {
  const std::filesystem::path whole = std::filesystem::absolute(file).lexically_normal();
  const std::string relative = whole.lexically_relative(std::filesystem::current_path()).string();
  const bool inside = !relative.empty() && !relative.starts_with("..");
  std::string uri = inside ? "" : "file://";
  for (const unsigned char letter : inside ? relative : whole.string()) {
    const bool plain = std::isalnum(letter) != 0 ||
                       std::string_view("/._-~").find(static_cast<char>(letter)) != std::string_view::npos;
    uri += plain ? std::string(1, static_cast<char>(letter)) : fmt::format("%{:02X}", letter);
  }
  return uri;
}

}  // namespace

std::string sarif_of(const Run& run, const Policy& policy) {
  std::set<std::string> changes;
  ordered_json results = ordered_json::array();
  for (const Finding& finding : run.findings) {
    for (const Location& at : finding.locations) {
      changes.insert(finding.change);
      const ordered_json place = {
          {"artifactLocation", {{"uri", uri_of(at.file)}}},
          {"region", {{"startLine", at.line}, {"startColumn", at.column}, {"snippet", {{"text", at.text}}}}}};
      results.push_back(
          {{"ruleId", finding.change},
           {"level", blocks(run, finding, policy) ? "error" : "warning"},
           {"message",
            {{"text", fmt::format("On {}: {}\n{}", finding.build, finding.title, finding.detail)}}},
           {"locations", ordered_json::array({{{"physicalLocation", place}}})}});
    }
  }
  ordered_json tool = {
      {"name", "rankdiff"}, {"version", run.program_version}, {"rules", ordered_json::array()}};
  for (const std::string& change : changes) tool["rules"].push_back({{"id", change}});
  const ordered_json log = {
      {"$schema", "https://json.schemastore.org/sarif-2.1.0.json"},
      {"version", "2.1.0"},
      {"runs",
       ordered_json::array(
           {{{"tool", {{"driver", tool}}}, {"columnKind", "unicodeCodePoints"}, {"results", results}}})}};
  return log.dump(2, ' ', false, ordered_json::error_handler_t::replace) + "\n";
}

}  // namespace rankdiff
