#include "harness/tools/scan/scan.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "cases/model/error.h"
#include "harness/drivers/interpreter.h"
#include "matrix/os/interrupt.h"
#include "matrix/os/process.h"

namespace rankdiff {

Files scanner_files();

namespace {

using nlohmann::json;

// Any of the builds' interpreters can lead the scan.
std::string answer_to(const json& request, const Strings& pythons) {
  const TemporaryFolder folder;
  write_files(folder.path(), scanner_files());
  write_file(folder.path() / "request.json", request.dump(-1, ' ', false, json::error_handler_t::replace));
  std::string complaint = "there is no build to scan against";
  for (const std::string& python : pythons) {
    try {
      if (python.empty()) continue;
      Strings command = python_command(python, folder.path() / "rankdiff_scan.py");
      command.insert(command.begin() + 1, "-I");  // PYTHONPATH may hold the scanned code
      command.insert(command.end(),
                     {(folder.path() / "request.json").string(), (folder.path() / "answer.json").string()});
      const Finished finished = run_to_end(command);
      if (finished.succeeded) return read_file(folder.path() / "answer.json");
      throw RunError(last_line(finished.output));
    } catch (const RunError& error) {
      throw_if_interrupted();
      complaint = fmt::format("cannot scan with the interpreter '{}': {}", python, error.what());
    }
  }
  throw RunError(complaint);
}

std::string id_of_name(std::string name) {
  std::ranges::replace_if(
      name, [](unsigned char letter) { return letter == '/' || letter == '=' || letter <= ' '; }, '_');
  return "scan/name=" + name;
}

// A break that lasts counts against the last build, where it began with an earlier one.
Finding finding_in(const json& entry, const std::vector<Cell>& cells) {
  const auto usable = [](const Cell& cell) { return cell.skip_reason.empty(); };
  const Cell& first = cells.at(entry.at("build"));
  const Cell& cell =
      entry.value("persists", false) ? *std::find_if(cells.rbegin(), cells.rend(), usable) : first;
  const bool compared = !entry.at("baseline").is_null();
  Finding finding{.kind = !entry.at("breaks") ? FindingKind::drift
                          : compared          ? FindingKind::regression
                                              : FindingKind::failure,
                  .title = entry.at("title"),
                  .cases = 1,
                  .minimal = id_of_name(entry.at("name")),
                  .cells = {cell.id()},
                  .build = cell.build.label,
                  .baseline = compared ? cells.at(entry["baseline"]).build.label : "",
                  .detail = entry.at("detail"),
                  .change = entry.at("change")};
  if (&cell != &first) {
    for (std::size_t i = entry["build"]; &cells[i] != &cell; ++i) {
      if (usable(cells[i])) finding.cells.push_back(cells[i].id());
    }
    finding.title += ", since " + first.build.label;
  }
  for (const json& at : entry.at("locations"))
    finding.locations.push_back({at.at("file"), at.at("line"), at.at("column"), at.at("text")});
  return finding;
}

// A name that a build lacks, but that the code guards, is `unsupported` there.
CellResults results_in(const json& answer, std::size_t index, const Cell& cell,
                       const std::vector<Finding>& findings) {
  CellResults entry{cell};
  for (const json& name : answer.at("names")) {
    const std::string id = id_of_name(name.at("name"));
    const json& state = name.at("states").at(index);
    if (state == "present") entry.results.put({id, cell.id(), Status::pass, "v1:0"});
    if (state == "absent")
      entry.results.put({id, cell.id(), Status::unsupported, "", "the build lacks it", "the build lacks it"});
  }
  for (const Finding& finding : findings) {
    if (finding.kind != FindingKind::drift && contains(finding.cells, cell.id()))
      entry.results.put({finding.minimal, cell.id(), Status::error, "", finding.title,
                         finding.title + "\n" + finding.detail});
  }
  return entry;
}

}  // namespace

void check_scannable(const Strings& sources) {
  for (const std::string& source : sources) {
    if (!fs::exists(source) && (source.find('/') != std::string::npos || source.ends_with(".py")))
      throw UsageError("there is no file or folder '" + source + "' to scan");
  }
}

ScanAnswer::ScanAnswer(const Strings& paths, const Strings& pythons, const std::vector<Variables>& variables)
    : builds_(pythons.size()) {
  json request = {{"paths", paths}, {"builds", json::array()}};
  for (std::size_t i = 0; i < pythons.size(); ++i) {
    if (pythons[i].empty()) continue;
    request["builds"].push_back({{"python", pythons[i]}, {"env", variables.at(i)}});
    asked_.push_back(i);
  }
  json_ = answer_to(request, pythons);
  const json answer = json::parse(json_);
  if (answer.contains("problem")) throw UsageError(answer["problem"].get<std::string>());
  for (std::size_t i = 0; i < asked_.size(); ++i) {
    const json& entry = answer.at("builds").at(i);
    const std::string problem = without_values(entry.value("problem", ""), variables[asked_[i]]);
    builds_[asked_[i]] = {
        .version = entry.value("version", ""),
        .commit = entry.value("commit", ""),
        .python_version = entry.value("python", ""),
        .problem =
            problem.empty() ? "" : fmt::format("cannot scan against '{}': {}", pythons[asked_[i]], problem),
        .packages = entry.value("packages", std::map<std::string, std::string>())};
  }
}

void ScanAnswer::add_to(Run& run, const std::vector<Build>& builds) const {
  const json answer = json::parse(json_);
  const std::string unread = answer.at("files") == 0 ? "the scan, which could read no file" : "";
  const auto cell_of = [&](std::size_t i) {
    const bool asked = std::ranges::count(asked_, i) > 0;
    const std::string reason = asked ? (builds_[i].problem.empty() ? unread : builds_[i].problem)
                               : builds.at(i).problem.empty()
                                   ? "the scan of " + builds[i].label + ", which has no Python"
                                   : builds[i].problem;
    return Cell{builds.at(i), kScan, "none", 1, true, reason, {reason.empty() ? "cpu" : "not_run"}};
  };
  std::vector<Cell> cells;
  std::ranges::transform(asked_, std::back_inserter(cells), cell_of);

  Scan& scan = run.scan.emplace(Scan{answer.at("files"), answer.at("unresolved"), {}, answer.at("calls")});
  std::ranges::sort(scan.calls);
  for (const json& entry : answer.at("skipped"))
    scan.skipped.push_back(entry.at("file").get<std::string>() + ": " +
                           entry.at("reason").get<std::string>());
  for (const json& entry : answer.at("findings")) scan.findings.push_back(finding_in(entry, cells));

  for (std::size_t i = 0; i < builds.size(); ++i) {
    const std::size_t index = std::ranges::find(asked_, i) - asked_.begin();
    const auto last = std::find_if(run.cells.rbegin(), run.cells.rend(), [&](const CellResults& entry) {
      return entry.cell.build.label == builds[i].label;
    });
    run.cells.insert(last == run.cells.rend() ? run.cells.end() : last.base(),
                     index < cells.size() ? results_in(answer, index, cells[index], scan.findings)
                                          : CellResults{cell_of(i)});
  }
}

}  // namespace rankdiff
