#include "harness/session/next_steps.h"

#include <fmt/core.h>

#include <set>

#include "cases/model/version.h"
#include "harness/session/known.h"
#include "harness/session/waiver.h"
#include "reports/analysis/earlier_builds.h"
#include "reports/store/store.h"

namespace rankdiff {
namespace {

void append(Strings& words, const Strings& more) { words.insert(words.end(), more.begin(), more.end()); }

void append_each(Strings& words, const char* flag, const Strings& values) {
  for (const std::string& value : values) {
    if (!value.empty()) append(words, {flag, value});
  }
}

// Only the words that need quotes get them. zsh expands a word that begins with "=".
std::string command_of(Strings words) {
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || std::string_view("_-+=:,./@").find(letter) != std::string_view::npos;
  };
  for (std::string& word : words) {
    if (word.empty() || word[0] == '=' || !std::ranges::all_of(word, is_plain)) word = shell_word(word);
  }
  return join(words, " ");
}

std::string config_file_of(const Strings& arguments) {
  const std::string joined = "--config=";
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (arguments[i].starts_with(joined)) return with_home(arguments[i].substr(joined.size()));
    if (arguments[i] == "--config" && i + 1 < arguments.size()) return with_home(arguments[i + 1]);
  }
  return "";
}

// A spec means the same build on another day and machine only if it pins a version, and one with a URL may
// hold a secret. Any other build goes by its interpreter.
bool is_pinned(const BuildSource& source) {
  return source.spec && !source.spec->packages.empty() && mentions(source.spec->packages.at(0), "==") &&
         !mentions(source.spec->text(), "://");
}

Strings flags_of_build(const BuildSource& source, const std::string& label) {
  const bool can_be_named = is_label(label) && label != "python";
  const std::string prefix = can_be_named ? label + "=" : "";
  if (is_pinned(source)) return {"--build", (source.label.empty() ? "" : prefix) + source.spec->text()};
  return {source.is_library ? "--library" : "--python", prefix + source.python};
}

std::string index_of(const std::vector<Provided>& builds) {
  std::set<std::string> indexes;
  for (const auto& [source, problem] : builds) {
    if (!is_pinned(source)) return "";
    BuildSpec spec = *source.spec;
    spec.packages[0] = package_of(spec.packages[0]);
    indexes.insert(spec.text());
  }
  return indexes.size() == 1 ? *indexes.begin() : "";
}

class CommandWriter {
 public:
  CommandWriter(const Run& run, const Config& config) : run_(run), config_(config) {}

  [[nodiscard]] std::string rerun_all(const std::string& folder) const {
    return command_of(with_flags({"rankdiff", "run", "--rerun", folder},
                                 labels_between(row_.front().label, run_.deciding_builds().back().label)));
  }

  // A baseline has a result only for a case of the run, which the smallest need not be.
  [[nodiscard]] std::string rerun(const Finding& finding) const {
    const std::string id = config_.baseline.empty()
                               ? finding.minimal
                               : *std::ranges::min_element(finding.case_ids, {}, &std::string::size);
    Strings words = {"rankdiff", "run", "--case", id};
    const Traits traits = stored_traits_of(id);
    if (run_.flags.needs_world && traits.contains("world")) append(words, {"--world", traits.at("world")});
    const bool compares = earlier_cell_in_run(run_, finding) != nullptr;
    return command_of(with_flags(
               words, compares ? Strings{finding.baseline, finding.build} : Strings{finding.build})) +
           (run_.flags.needs_out ? R"sh( --out "$(mktemp -d)")sh" : "");
  }

  // Among the releases of the builds' index if there is one, else among the run's own builds, and for a
  // single one among the releases of the default index.
  [[nodiscard]] std::string bisect(const Finding& finding) const {
    if (finding.kind > FindingKind::failure) return "";
    const Cell& cell = run_.cell(finding.cells.at(0))->cell;
    const CellResults* earlier = earlier_cell_in_run(run_, finding);
    const bool passed = earlier != nullptr && finding.kind == FindingKind::regression;
    const bool has_python = driver_named(cell.driver).has_python();
    Strings words = {"rankdiff", "bisect", finding.minimal};
    if (run_.flags.releases.empty() && passed) {
      for (const std::string& label : labels_between(finding.baseline, finding.build))
        append(words, flags_for(label));
    } else if (!run_.flags.releases.empty() || cell.driver == "torch") {
      append_each(words, "--releases", {run_.flags.releases});
      const std::string bad = bare(cell.build.version);
      const std::string good = passed                       ? bare(earlier->cell.build.version)
                               : finding.unaffected.empty() ? bad
                                                            : bare(finding.unaffected[0]);
      if (order_of_version(good) < order_of_version(bad)) append(words, {"--good", good});
      append(words, {"--bad", bad});
    } else {
      return "";
    }
    if (!has_python || config_.drivers.size() > 1) append(words, {"--driver", cell.driver});
    if (cell.on_gpu()) append(words, {"--backend", cell.backend});
    append(words, run_.flags.conditions);
    append_each(words, "--user-cases", is_user_case(finding.minimal) ? config_.code.cases : Strings());
    return command_of(words);
  }

 private:
  // "2.16.0" for "2.16.0+cu132 with torchao 0.18.0".
  static std::string bare(const std::string& version) {
    return version.substr(0, version.find_first_of("+ "));
  }

  [[nodiscard]] Strings flags_for(const std::string& label) const {
    return run_.flags.builds.contains(label) ? run_.flags.builds.at(label) : Strings();
  }

  [[nodiscard]] Strings labels_between(const std::string& first, const std::string& last) const {
    Strings labels;
    for (const Build& build : row_) {
      if (!labels.empty() || build.label == first) labels.push_back(build.label);
      if (build.label == last) break;
    }
    return labels;
  }

  [[nodiscard]] Strings with_flags(Strings words, const Strings& labels) const {
    for (const std::string& label : labels) append(words, flags_for(label));
    append(words, run_.flags.conditions);
    append(words, run_.flags.only_for_run);
    append_each(words, "--baseline", {config_.baseline});
    append_each(words, "--known", config_.known);
    append_each(words, "--waive", config_.waive);
    append_each(words, "--fail-on", {join(config_.fail_on, ",")});
    if (config_.strict) words.emplace_back("--strict");
    return words;
  }

  const Run& run_;
  const Config& config_;
  const std::vector<Build> row_ = run_.builds();
};

// Runs from before the cases were stored have only the smallest.
std::set<std::string> cases_behind_new_findings(const Run& run) {
  const std::vector<Build> deciding = run.deciding_builds();
  std::set<std::string> ids;
  for (const Finding& finding : run.findings) {
    if (!finding.change.empty() || !calls_for_action(run, finding) ||
        std::ranges::count(deciding, finding.build, &Build::label) == 0)
      continue;
    ids.insert(finding.case_ids.begin(), finding.case_ids.end());
    if (finding.case_ids.empty()) ids.insert(finding.minimal);
  }
  return ids;
}

}  // namespace

RunFlags flags_of(const Invocation& invocation, const Run& run, const std::vector<Provided>& builds) {
  const Config& config = invocation.config;
  RunFlags flags{.releases = index_of(builds)};
  const std::vector<Build> row = run.builds();
  for (std::size_t i = 0; i < std::min(row.size(), builds.size()); ++i) {
    if (!builds[i].source.python.empty())
      flags.builds[row[i].label] = flags_of_build(builds[i].source, row[i].label);
  }

  const std::string named_file = config_file_of(invocation.arguments);
  const std::string file = named_file.empty() ? "rankdiff.toml" : named_file;
  const Config of_file = fs::is_regular_file(file) ? read_config(file) : Config();
  flags.needs_out = !of_file.out.empty() || !of_file.history.empty();
  flags.needs_world = !of_file.worlds.empty();
  const auto unless_in_file = [&](Strings& words, const char* flag, const Strings& values,
                                  const Strings& filed) {
    if (values != filed) append_each(words, flag, values);
  };
  const bool blames = contains(invocation.arguments, "--blame");
  append_each(flags.conditions, "--config", {named_file});
  unless_in_file(flags.conditions, "--preload", blames ? config.code.patches : config.code.preloads,
                 blames ? of_file.code.all_preloads() : of_file.code.preloads);
  unless_in_file(flags.conditions, "--share-gpu", {config.share_gpu}, {of_file.share_gpu});
  if (config.timeout != of_file.timeout)
    append(flags.conditions, {"--timeout", fmt::format("{}", config.timeout)});
  unless_in_file(flags.only_for_run, "--driver", config.drivers, of_file.drivers);
  unless_in_file(flags.only_for_run, "--backend", config.backends, of_file.backends);
  unless_in_file(flags.only_for_run, "--user-cases", config.code.cases, of_file.code.cases);
  if (blames) flags.only_for_run.emplace_back("--blame");
  return flags;
}

void add_next_steps(Run& run, const Config& config, const std::string& folder) {
  const CommandWriter writer(run, config);
  for (Finding& finding : run.findings) {
    if (finding.case_ids.empty()) continue;  // it is of the scan, or of a cell that could not start
    finding.next = {writer.rerun(finding), writer.bisect(finding),
                    standing_of(finding) == Standing::fresh ? waiver_for(finding, run) : ""};
  }
  run.rerun = cases_behind_new_findings(run).empty() ? "" : writer.rerun_all(folder);
}

Strings cases_to_rerun(const fs::path& folder) {
  const std::set<std::string> ids = cases_behind_new_findings(load_run(folder));
  if (ids.empty())
    throw UsageError(fmt::format(
        "--rerun: no case of '{}' is behind a new finding, so there is nothing to run", folder.string()));
  return {ids.begin(), ids.end()};
}

}  // namespace rankdiff
