#include "reports/store/stored_json.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "cases/model/cell_id.h"
#include "cases/model/error.h"
#include "reports/store/decision_json.h"
#include "reports/store/own_case_json.h"
#include "reports/store/picture_json.h"
#include "reports/store/verdict.h"

namespace rankdiff {
namespace {

using Json = nlohmann::ordered_json;

// Messages come from the framework, and need not be UTF-8.
std::string text_of(const Json& json, int indent = -1) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace) + "\n";
}

template <typename Value>
void set_if_given(Json& object, const char* key, const Value& value) {
  if (!value.empty()) object[key] = value;
}

Json to_json(const Result& result) {
  Json line = {{"case", result.case_id},
               {"cell", result.cell},
               {"status", name_of(result.status)},
               {"digest", nullptr}};
  set_if_given(line, "digest", result.digest);
  set_if_given(line, "symptom", result.symptom);
  set_if_given(line, "detail", result.detail);
  set_if_given(line, "known", result.known);
  set_if_given(line, "flaky", result.flaky);
  set_if_given(line, "origin", result.origin);
  set_if_given(line, "model", result.model);
  set_if_given(line, "signs", result.signs);
  set_if_given(line, "order", result.order);
  set_if_given(line, "choice", result.choice);
  set_if_given(line, "place", result.place);
  set_if_given(line, "returned", result.returned);
  set_if_given(line, "package", result.package);
  set_if_given(line, "judged", result.judged);
  set_if_given(line, "dispatched", result.dispatched);
  set_if_given(line, "layout", result.layout);
  set_if_given(line, "entered", result.entered);
  set_if_given(line, "sketches", result.sketches);
  set_if_given(line, "source", result.source);
  set_if_given(line, "logs", result.logs);
  set_if_given(line, "layers", result.layers);
  if (result.allows_noise) line["allows_noise"] = true;
  if (result.searched) line["searched"] = true;
  if (result.absent) line["absent"] = true;
  return line;
}

Result result_from(const Json& line) {
  const std::optional<Status> status = status_named(line.at("status").get<std::string>());
  if (!status) throw UsageError("unknown status " + line["status"].dump());
  const bool has_digest = line.contains("digest") && !line["digest"].is_null();
  return {line.at("case"),
          line.at("cell"),
          *status,
          has_digest ? line["digest"].get<std::string>() : "",
          line.value("symptom", ""),
          line.value("detail", ""),
          line.value("known", ""),
          line.value("flaky", ""),
          line.value("origin", ""),
          line.value("model", ""),
          line.value("signs", Strings()),
          line.value("order", ""),
          line.value("choice", ""),
          line.value("place", ""),
          line.value("returned", Strings()),
          line.value("absent", false),
          line.value("package", ""),
          line.value("judged", ""),
          line.value("dispatched", Strings()),
          line.value("layout", ""),
          line.value("entered", Strings()),
          line.value("sketches", std::vector<Sketch>()),
          line.value("allows_noise", false),
          line.value("source", ""),
          line.value("logs", ""),
          line.value("layers", std::vector<LayerError>()),
          line.value("searched", false)};
}

Json to_json(const Investigation& investigation) {
  Json json = {{"cell", investigation.cell},
               {"case", investigation.case_id},
               {"minimal", to_json(investigation.minimal)}};
  set_if_given(json, "repeatability", investigation.repeatability);
  set_if_given(json, "after", investigation.after);
  set_if_given(json, "passing", investigation.passing);
  return json;
}

Investigation investigation_from(const Json& json) {
  return {json.at("cell"),
          json.at("case"),
          result_from(json.at("minimal")),
          json.value("repeatability", ""),
          json.value("after", ""),
          json.value("passing", Strings())};
}

Json to_json(const CellResults& entry) {
  const Cell& cell = entry.cell;
  Json build = {{"label", cell.build.label}, {"version", cell.build.version}, {"gates", cell.build.gates}};
  set_if_given(build, "commit", cell.build.commit);
  set_if_given(build, "python", cell.build.python_version);
  set_if_given(build, "problem", cell.build.problem);
  set_if_given(build, "packages", cell.build.packages);
  set_if_given(build, "stock_of", cell.build.stock_of);
  set_if_given(build, "dependencies", cell.build.dependencies);
  set_if_given(build, "installation", cell.build.installation);
  set_if_given(build, "loaded_code", cell.build.loaded_code);
  for (const auto& [name, place, upstream] : cell.build.replacements)
    build["replacements"].push_back({{"name", name}, {"place", place}, {"upstream", upstream}});
  Json json = {{"id", cell.id()},         {"build", build},      {"driver", cell.driver},
               {"backend", cell.backend}, {"world", cell.world}, {"required", cell.required}};
  set_if_given(json, "skip_reason", cell.skip_reason);
  Json& evidence = json["evidence"] = {{"kind", cell.evidence.kind}};
  set_if_given(evidence, "device", cell.evidence.device);
  set_if_given(evidence, "driver", cell.evidence.driver);
  set_if_given(evidence, "nccl", cell.evidence.nccl);
  if (cell.evidence.hosts > 1) evidence["hosts"] = cell.evidence.hosts;
  if (cell.fault)
    json["fault"] = {
        {"title", cell.fault->title}, {"symptom", cell.fault->symptom}, {"detail", cell.fault->detail}};
  const Counts counts = entry.counts();
  for (std::size_t i = 0; i < counts.size(); ++i)
    json["counts"][std::string(kStatusNames.at(i))] = counts.at(i);
  return json;
}

// Early runs did not record it, and could not share a GPU.
Evidence evidence_from(const Json& cell) {
  if (!cell.contains("evidence"))
    return {cell.contains("skip_reason") ? "not_run" : cell.at("backend") == "nccl" ? "gpus" : "cpu"};
  const Json& json = cell["evidence"];
  return {json.at("kind"), json.value("device", ""), json.value("driver", ""), json.value("nccl", ""),
          json.value("hosts", 1)};
}

std::optional<Fault> fault_from(const Json& cell) {
  if (!cell.contains("fault")) return std::nullopt;
  const Json& json = cell["fault"];
  return Fault{json.at("title"), json.at("symptom"), json.at("detail")};
}

Cell cell_from(const Json& json) {
  const Json& build = json.at("build");
  std::vector<Replacement> replacements;
  for (const Json& entry : build.value("replacements", Json::array()))
    replacements.push_back({entry.at("name"), entry.at("place"), entry.at("upstream")});
  return {{build.at("label"), build.at("version"), build.value("commit", ""), build.value("python", ""),
           build.at("gates"), build.value("problem", ""),
           build.value("packages", std::map<std::string, std::string>()), build.value("stock_of", ""),
           replacements, build.value("dependencies", std::map<std::string, std::string>()),
           build.value("installation", ""), build.value("loaded_code", "")},
          json.at("driver"),
          json.at("backend"),
          json.at("world"),
          json.at("required"),
          json.value("skip_reason", ""),
          evidence_from(json),
          fault_from(json)};
}

// The texts of a finding that may be empty.
constexpr std::array<std::pair<const char*, std::string Finding::*>, 20> kFindingTexts = {{
    {"baseline", &Finding::baseline},
    {"symptom", &Finding::symptom},
    {"known", &Finding::known},
    {"condition", &Finding::condition},
    {"status", &Finding::status},
    {"diagnosis", &Finding::diagnosis},
    {"model", &Finding::model},
    {"repeatability", &Finding::repeatability},
    {"after", &Finding::after},
    {"detail", &Finding::detail},
    {"repro", &Finding::repro},
    {"bug_report", &Finding::bug_report},
    {"layer", &Finding::layer},
    {"blame", &Finding::blame},
    {"blame_evidence", &Finding::blame_evidence},
    {"change", &Finding::change},
    {"began", &Finding::began},
    {"confirmation", &Finding::confirmation},
    {"layer_evidence", &Finding::layer_evidence},
    {"suspects_note", &Finding::suspects_note},
}};

Json to_json(const Finding& finding, bool with_cases) {
  Json json = {{"kind", name_of(finding.kind)}, {"title", finding.title}, {"cases", finding.cases},
               {"minimal", finding.minimal},    {"cells", finding.cells}, {"build", finding.build}};
  json["severity"] = name_of(finding.severity);
  for (const auto& [key, text] : kFindingTexts) set_if_given(json, key, finding.*text);
  set_if_given(json, "affected", finding.affected);
  set_if_given(json, "unaffected", finding.unaffected);
  set_if_given(json, "used", finding.used);
  set_if_given(json, "operators", finding.operators);
  for (const auto& [file, line, column, text] : finding.locations)
    json["locations"].push_back({{"file", file}, {"line", line}, {"column", column}, {"text", text}});
  set_if_given(json, "spread", finding.spread);
  set_if_given(json, "picture", finding.picture);
  set_if_given(json, "layers", finding.layers);
  set_if_given(json, "logs", finding.logs);
  set_if_given(json, "features", finding.features);
  set_if_given(json, "needs", finding.needs);
  set_if_given(json, "suspects", finding.suspects);
  set_if_given(json, "differences", finding.differences);
  set_if_given(json, "rerun", finding.next.rerun);
  set_if_given(json, "bisect", finding.next.bisect);
  set_if_given(json, "waiver", finding.next.waiver);
  if (with_cases) set_if_given(json, "case_ids", finding.case_ids);
  if (finding.inherited) json["inherited"] = true;
  if (finding.confirmed) json["confirmed"] = *finding.confirmed;
  if (finding.searched) json["searched"] = true;
  if (finding.advisory) json["advisory"] = true;
  if (finding.waived) json["waived"] = true;
  return json;
}

Finding finding_from(const Json& json) {
  const auto* kind = std::ranges::find(kFindingKindNames, json.at("kind").get<std::string>());
  if (kind == kFindingKindNames.end()) throw UsageError("unknown kind of finding " + json["kind"].dump());
  Finding finding{.kind = static_cast<FindingKind>(kind - kFindingKindNames.begin()),
                  .title = json.at("title"),
                  .cases = json.at("cases"),
                  .minimal = json.at("minimal"),
                  .cells = json.at("cells"),
                  .build = json.at("build"),
                  .inherited = json.value("inherited", false),
                  .waived = json.value("waived", false),
                  .affected = json.value("affected", Strings()),
                  .unaffected = json.value("unaffected", Strings())};
  for (const auto& [key, text] : kFindingTexts) finding.*text = json.value(key, "");
  if (json.contains("confirmed")) finding.confirmed = json["confirmed"].get<bool>();
  finding.used = json.value("used", Strings());
  finding.operators = json.value("operators", Strings());
  finding.spread = json.value("spread", finding.spread);
  finding.picture = json.value("picture", Picture());
  finding.layers = json.value("layers", finding.layers);
  finding.searched = json.value("searched", false);
  finding.advisory = json.value("advisory", false);
  finding.logs = json.value("logs", "");
  const auto* severity = std::ranges::find(kSeverityNames, json.value("severity", ""));
  finding.severity = severity != kSeverityNames.end()
                         ? static_cast<Severity>(severity - kSeverityNames.begin())
                         : severity_of(finding.status);
  finding.case_ids = json.value("case_ids", Strings());
  finding.features = json.value("features", Strings());
  finding.needs = json.value("needs", finding.needs);
  finding.suspects = json.value("suspects", finding.suspects);
  finding.differences = json.value("differences", finding.differences);
  finding.next = {json.value("rerun", ""), json.value("bisect", ""), json.value("waiver", "")};
  for (const Json& at : json.value("locations", Json::array()))
    finding.locations.push_back({at.at("file"), at.at("line"), at.at("column"), at.at("text")});
  return finding;
}

// A build's list of rules is long, so only the first of the cells that share it has it.
Json cells_to_json(const Run& run) {
  Json cells = Json::array();
  std::set<std::string> listed;
  for (const CellResults& entry : run.cells) {
    cells.push_back(to_json(entry));
    const auto& rules = entry.cell.build.sharding_rules;
    if (rules && listed.insert(entry.cell.server()).second) cells.back()["build"]["sharding_rules"] = *rules;
  }
  return cells;
}

std::vector<CellResults> cells_from(const Json& list) {
  std::vector<CellResults> cells;
  std::map<std::string, std::shared_ptr<const Strings>> listed;
  for (const Json& json : list) {
    Cell cell = cell_from(json);
    auto& rules = listed[cell.server()];
    if (const Json& build = json["build"]; build.contains("sharding_rules"))
      rules = std::make_shared<const Strings>(build["sharding_rules"].get<Strings>());
    cell.build.sharding_rules = rules;
    cells.push_back({std::move(cell)});
  }
  return cells;
}

Json to_json(const RuleCoverage& coverage) {
  return {{"build", coverage.build},
          {"operators", coverage.operators},
          {"exercised", coverage.exercised()},
          {"unexercised", coverage.unexercised},
          {"new_without_case", coverage.new_without_case}};
}

RuleCoverage rule_coverage_from(const Json& json) {
  return {json.at("build"), json.at("operators"), json.at("unexercised"), json.at("new_without_case")};
}

Run run_from(const Json& report) {
  if (report.at("schema") != kReportSchema) {
    throw UsageError(fmt::format("its schema is {}, and this rankdiff reads {}; upgrade rankdiff",
                                 report["schema"].dump(), kReportSchema));
  }
  Run run{report.at("rankdiff"), report.at("specification"), report.at("request"), report.at("complete")};
  run.cells = cells_from(report.at("cells"));
  for (const Json& finding : report.at("findings")) run.findings.push_back(finding_from(finding));
  run.not_run = report.at("not_run");
  run.caveats = report.value("caveats", Strings());
  run.named = report.value("named", false);
  run.entry_notes = report.value("entry_notes", Strings());
  run.patch_notes = report.value("patch_notes", Strings());
  run.revisions = report.value("revisions", run.revisions);
  run.judged_against = report.value("judged_against", "");
  run.started = report.value("started", "");
  run.missing_shards = report.value("missing_shards", Strings());
  if (report.contains("shard")) {
    const Json& shard = report["shard"];
    run.shard = {shard.at("index"), shard.at("count"),    shard.at("whole"),
                 shard.at("scope"), shard.at("preloads"), shard.at("patches")};
  }
  if (report.contains("policy")) run.policy = {report["policy"].at("strict"), report["policy"].at("fail_on")};
  if (report.contains("scan")) {
    const Json& scan = report["scan"];
    run.scan = {scan.at("files"), scan.at("unresolved"), scan.at("skipped"), scan.at("calls")};
    std::ranges::copy_if(run.findings, std::back_inserter(run.scan->findings),
                         [](const Finding& finding) { return !finding.change.empty(); });
  }
  for (const Json& json : report.value("investigations", Json::array()))
    run.investigations.push_back(investigation_from(json));
  for (const Json& json : report.value("rule_coverage", Json::array()))
    run.rule_coverage.push_back(rule_coverage_from(json));
  if (report.contains("coverage")) run.coverage = report["coverage"].get<ChangeCoverage>();
  run.defects = report.value("defects", run.defects);
  // They are derived from the findings, and go with them if a script has taken those out.
  std::erase_if(run.defects, [&, builds = run.builds().size()](const DefectHistory& defect) {
    return defect.finding >= run.findings.size() || defect.states.size() != builds;
  });
  run.flags = report.value("flags", run.flags);
  run.rerun = report.value("rerun", "");
  run.searched_for = report.value("searched_for", 0.0);
  run.machine = report.value("machine", run.machine);
  return run;
}

// The JSON library copies values recursively.
Json parse_shallow(const std::string& text) {
  static constexpr int kMostDepth = 32;
  if (std::ranges::count_if(text, [](char letter) { return letter == '[' || letter == '{'; }) <= kMostDepth)
    return Json::parse(text);
  return Json::parse(text, [](int depth, Json::parse_event_t, Json&) {
    if (depth > kMostDepth) throw UsageError(fmt::format("it nests more than {} deep", kMostDepth));
    return true;
  });
}

// Everything that the analysis and the writers take for granted.
void check_references(const Run& run) {
  for (const CellResults& entry : run.cells) {
    if (run.cell(CellId(entry.cell.id()).text()) != &entry)
      throw UsageError(fmt::format("the cell '{}' is there twice", entry.cell.id()));
  }
  const auto check = [&](const Strings& cells, const std::string& case_id) {
    if (cells.empty() || !std::ranges::all_of(cells, [&](const std::string& id) { return run.cell(id); }))
      throw UsageError(fmt::format("'{}' is given for a cell that the run lacks", case_id));
  };
  for (const Finding& finding : run.findings) check(finding.cells, finding.minimal);
  for (const Investigation& made : run.investigations) {
    check({made.cell}, made.minimal.case_id);
    static_cast<void>(CellId(made.minimal.cell));
  }
}

}  // namespace

std::string line_of(const Result& result) { return text_of(to_json(result)); }

Result parse_line(const std::string& line) { return result_from(parse_shallow(line)); }

bool is_whole_line(const std::string& line) { return Json::accept(line); }

StoredReport parse_report(const std::string& text) {
  const Json report = parse_shallow(text);
  StoredReport stored{run_from(report)};
  check_references(stored.run);
  for (const Json& cell : report["cells"]) {
    std::size_t& promised = stored.result_counts.emplace_back();
    for (const Json& count : cell.at("counts")) promised += count.get<std::size_t>();
  }
  return stored;
}

std::string report_of(const Run& run) {
  Json report = {
      {"schema", kReportSchema}, {"rankdiff", run.program_version}, {"specification", run.specification},
      {"request", run.request},  {"complete", run.complete},        {"not_run", run.not_run},
      {"caveats", run.caveats},  {"cells", cells_to_json(run)},     {"findings", Json::array()}};
  for (const Finding& finding : run.findings)
    report["findings"].push_back(to_json(finding, calls_for_action(run, finding)));
  set_if_given(report, "revisions", run.revisions);
  set_if_given(report, "judged_against", run.judged_against);
  set_if_given(report, "started", run.started);
  set_if_given(report, "missing_shards", run.missing_shards);
  if (const std::optional<RunShard>& shard = run.shard)
    report["shard"] = {{"index", shard->index}, {"count", shard->count},       {"whole", shard->whole},
                       {"scope", shard->scope}, {"preloads", shard->preloads}, {"patches", shard->patches}};
  if (run.policy) {
    report["policy"] = {{"strict", run.policy->strict}, {"fail_on", run.policy->fail_on}};
    report["verdict"] = verdict_of(run, *run.policy).name;
  }
  if (run.named) report["named"] = true;
  set_if_given(report, "entry_notes", run.entry_notes);
  set_if_given(report, "patch_notes", run.patch_notes);
  if (run.scan)
    report["scan"] = {{"files", run.scan->files},
                      {"unresolved", run.scan->unresolved},
                      {"skipped", run.scan->skipped},
                      {"calls", run.scan->calls}};
  for (const RuleCoverage& coverage : run.rule_coverage) report["rule_coverage"].push_back(to_json(coverage));
  if (run.coverage) report["coverage"] = *run.coverage;
  set_if_given(report, "defects", run.defects);
  if (!run.flags.builds.empty()) report["flags"] = run.flags;
  set_if_given(report, "rerun", run.rerun);
  if (run.searched_for > 0) report["searched_for"] = run.searched_for;
  set_if_given(report, "machine", run.machine);
  for (const Investigation& investigation : run.investigations)
    report["investigations"].push_back(to_json(investigation));
  return text_of(report, 2);
}

}  // namespace rankdiff
