#include "reports/dashboard/page.h"

#include <fstream>
#include <nlohmann/json.hpp>

#include "cases/model/error.h"
#include "reports/dashboard/result_table.h"
#include "reports/dashboard/run_data.h"
#include "reports/store/draft.h"

namespace rankdiff {

std::map<std::string, std::string> chart_files();
std::map<std::string, std::string> dashboard_files();

namespace {

namespace fs = std::filesystem;

using Pieces = std::vector<std::string_view>;

// Within a script element, only a "<" can end the data, and JSON has it only in strings. The pieces point
// into `json`, which is too large to copy.
Pieces data_element(const char* id, std::string_view json) {
  Pieces pieces = {R"(<script type="application/json" id=")", id, "\">"};
  for (std::size_t at = json.find('<'); at != std::string_view::npos; at = json.find('<')) {
    pieces.insert(pieces.end(), {json.substr(0, at), "\\u003c"});
    json.remove_prefix(at + 1);
  }
  pieces.insert(pieces.end(), {json, "</script>\n"});
  return pieces;
}

Pieces with_charts(Pieces pieces) {
  static const std::string library = chart_files().begin()->second;
  pieces.insert(pieces.end(), {"<script>\n", library, "\n</script>\n"});
  return pieces;
}

// `early` is there when the scripts start. `late` is large, and the first screen does not wait for it.
void write_page(const fs::path& folder, const Pieces& early, const Pieces& late) {
  const std::map<std::string, std::string> files = dashboard_files();
  std::string styles;
  std::string scripts;
  for (const auto& [name, text] : files) {
    if (name.ends_with(".css")) styles += text;
    if (name.ends_with(".js")) scripts += text;
  }
  const Strings frame = split(files.at("page.html"), '@');  // where the styles and the scripts go
  Pieces page = {frame.at(0), "<style>\n", styles, "</style>", frame.at(1)};
  page.insert(page.end(), early.begin(), early.end());
  page.insert(page.end(), {"<script>\n\"use strict\";\n", scripts, "start();\n</script>\n"});
  page.insert(page.end(), late.begin(), late.end());
  page.emplace_back(frame.at(2));
  write_text(folder / "index.html", page);
}

}  // namespace

void write_dashboard(const Run& run, const fs::path& folder) {
  const std::string data = run_data(run, repro_files(run, folder));
  const bool has_a_chart =
      std::ranges::any_of(run.findings, [](const Finding& one) { return !one.layers.empty(); });
  write_page(folder, has_a_chart ? with_charts(data_element("run", data)) : data_element("run", data),
             data_element("results", result_table(run)));
}

void write_site_page(const std::string& trend, const fs::path& site) {
  write_page(site, with_charts(data_element("trend", trend)), {});
}

// A page that is opened from a file may load scripts, but may not fetch.
void write_night(const Run& run, const fs::path& folder, const fs::path& night) {
  const ReproFiles files = repro_files(run, folder);
  fs::create_directories(files.empty() ? night : night / "repro");
  for (const auto& [name, text] : files) write_text(night / name, {text});
  const auto write_script = [&](const std::string& part, const std::string& json) {
    write_text(night / (part + ".js"),
               {"deliver(\"", night.filename().string(), "/", part, "\", ", json, ");\n"});
  };
  write_script("run", run_data(run, files));
  write_script("results", result_table(run));
}

Strings files_of_night(const fs::path& night) {
  const std::string opening = "deliver(\"" + night.filename().string() + "/run\", ";
  std::string script;
  if (!fs::is_symlink(night) && fs::is_regular_file(night / "run.js"))
    std::getline(std::ifstream(night / "run.js"), script);
  if (!script.starts_with(opening) || !script.ends_with(");")) return {};
  Strings names = {"run.js", "results.js"};
  auto run = nlohmann::json::parse(script.begin() + std::ssize(opening), script.end() - 2, nullptr, false);
  if (!run.is_object() || fs::is_symlink(night / "repro")) return names;
  for (const auto& file : run["files"].items()) {
    if (fs::path(file.key()).parent_path() == "repro") names.push_back(file.key());
  }
  return names;
}

}  // namespace rankdiff
