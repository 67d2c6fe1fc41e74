#include "reports/dashboard/page.h"

#include <fmt/core.h>

#include "cases/model/error.h"
#include "reports/dashboard/result_table.h"
#include "reports/dashboard/run_data.h"
#include "reports/draft.h"

namespace rankdiff {

std::map<std::string, std::string> chart_files();
std::map<std::string, std::string> dashboard_files();

namespace {

namespace fs = std::filesystem;

// Within a script element, only a "<" can end the data, and JSON has it only in strings.
std::string data_element(const char* id, const std::string& json) {
  std::string text = fmt::format(R"(<script type="application/json" id="{}">)", id);
  text.reserve(json.size() + json.size() / 16);
  for (const char letter : json) letter == '<' ? text += "\\u003c" : text += letter;
  text += "</script>\n";
  return text;
}

// `early` is there when the scripts start. `late` is large, and the first screen does not wait for it.
void write_page(const fs::path& folder, const std::string& early, const std::string& late) {
  const std::map<std::string, std::string> files = dashboard_files();
  std::string styles;
  std::string scripts;
  for (const auto& [name, text] : files) {
    if (name.ends_with(".css")) styles += text;
    if (name.ends_with(".js")) scripts += text;
  }
  const Strings frame = split(files.at("page.html"), '@');  // where the styles and the scripts go
  write_text(folder / "index.html",
             {frame.at(0), "<style>\n", styles, "</style>", frame.at(1), early, "<script>\n\"use strict\";\n",
              scripts, "start();\n</script>\n", late, frame.at(2)});
}

}  // namespace

void write_dashboard(const Run& run, const fs::path& folder) {
  write_page(folder, data_element("run", run_data(run, repro_files(run, folder))),
             data_element("results", result_table(run)));
}

void write_site_page(const std::string& trend, const fs::path& site) {
  write_page(site,
             data_element("trend", trend) + "<script>\n" + chart_files().begin()->second + "\n</script>\n",
             "");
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

}  // namespace rankdiff
