#include "reports/dashboard/run_data.h"

#include <nlohmann/json.hpp>
#include <sstream>

#include "reports/analysis/harm.h"
#include "reports/store/store.h"
#include "reports/store/verdict.h"
#include "reports/writers/entries.h"
#include "reports/writers/tally.h"

namespace rankdiff {

namespace fs = std::filesystem;
using Json = nlohmann::ordered_json;

ReproFiles repro_files(const Run& run, const fs::path& folder) {
  ReproFiles files;
  if (fs::is_symlink(folder / "repro")) return files;
  for (const Finding& finding : run.findings) {
    for (const std::string& name : {finding.repro, finding.bug_report}) {
      const bool is_ours = name.ends_with(".py") || name.ends_with(".sh") || name.ends_with(".md");
      if (!is_ours || name != one_line(name) || fs::path(name).parent_path() != "repro" ||
          !fs::is_regular_file(fs::symlink_status(folder / name)))
        continue;
      std::ostringstream text;
      text << std::ifstream(folder / name).rdbuf();
      files[name] = text.str();
    }
  }
  return files;
}

std::string run_data(const Run& run, const ReproFiles& files) {
  const Policy policy = run.policy.value_or(Policy());
  const RunVerdict verdict = verdict_of(run, policy);
  Json data = Json::parse(report_of(run));
  data.erase("investigations");
  data.erase("flags");
  if (run.scan) data["scan"].erase("calls");
  data["verdict"] = verdict.name;
  data["reason"] = verdict.reason;
  data["only_scanned"] = verdict.only_scanned;
  data["deciding"] = deciding_builds(run);
  data["undone"] = undone_in(run);
  data["files"] = files;
  for (std::size_t i = 0; i < run.findings.size(); ++i) {
    data["findings"][i]["standing"] = name_of(standing_of(run.findings[i]));
    data["findings"][i]["blocks"] = blocks(run, run.findings[i], policy);
    data["findings"][i]["yours"] = touches_users_code(run.findings[i]);
    data["findings"][i].erase("case_ids");
  }
  for (std::size_t i = 0; i < run.cells.size(); ++i) {
    data["cells"][i]["build"].erase("sharding_rules");
    Json& tiles = data["cells"][i]["tiles"] = Json::array();
    for (const auto& [suite, tile] : tiles_of(run, run.cells[i])) {
      tiles.push_back({{"suite", suite},
                       {"counts", tile.counts},
                       {"unlisted", tile.unlisted},
                       {"skip_reason", tile.skip_reason},
                       {"findings", tile.findings}});
    }
  }
  return data.dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace rankdiff
