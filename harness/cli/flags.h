// The flags that several commands share. Only main.cpp includes this, since CLI11 is slow to compile.
#pragma once

#include <CLI/CLI.hpp>

#include "cases/suites/catalog.h"
#include "harness/cli/commands.h"
#include "harness/drivers/driver.h"
#include "harness/session/next_steps.h"

namespace rankdiff {

// The flags of one command. Each, if it is given, changes the invocation that the config file began.
class Flags {
 public:
  explicit Flags(CLI::App& command) : command_(command) {
    command.add_option("--config", config_file_, "Default: ./rankdiff.toml, if there is one")
        ->type_name("FILE");
  }

  void add_drivers() {
    list("--driver", &Config::drivers,
         "torch, paddle, libtorch or nccl; several name the layer at fault. Default: the build's own")
        ->type_name("torch,paddle,libtorch,nccl");
  }

  void add_selection() {
    // Selectors and cases make one selection, so either replaces both of the file's.
    const auto select = [this](Config& config) {
      config.selectors = selectors_;
      config.cases = cases_;
    };
    on(command_.add_option("selector", selectors_,
                           "A suite with any key=value parts, such as collective/op=all_reduce"),
       select);
    on(repeatable("--case", cases_, "Exactly this case, with defaults for omitted keys")->type_name("ID"),
       select);
    replace("--tier", &Config::tier, "smoke (the default), nightly or full")->type_name("smoke|nightly|full");
    on(command_.add_option("--world", worlds_, "World sizes; default: all that the tier has")
           ->allow_extra_args(false)
           ->type_name("N,..."),
       [this](Config& config) { config.worlds = parse_worlds(worlds_, "--world"); });
    replace("--seed", &Config::seed, "Add random cases, drawn from this seed")->type_name("N");
    command_.add_option("--shard", shard_, "Take only the Kth of N stable parts")->type_name("K/N");
  }

  void add_builds() {
    add_build_sources();
    add_conditions();
  }

  void add_build_sources() {
    python_ =
        repeatable("--python", pythons_, "An installed build, used as it is")->type_name("[LABEL=]PATH");
    library_ =
        repeatable("--library", libraries_, "A build without Python: a LibTorch folder, or a libnccl.so")
            ->type_name("[LABEL=]PATH");
    build_ =
        repeatable("--build", specs_,
                   "A build to install or reuse: torch==2.13.0, torch@latest, conda:pytorch==2.13.0, a wheel")
            ->type_name("[LABEL=]SPEC");
  }

  // What a case runs under, whichever build it runs on.
  void add_conditions() {
    add_drivers();
    list("--backend", &Config::backends, "gloo, nccl or both; one that is named must run")
        ->type_name("gloo,nccl");
    replace("--share-gpu", &Config::share_gpu, "Put all ranks on one GPU where there are too few")
        ->type_name("hostid|multi_rank");
    add_code("--preload", preloads_, &UserCode::preloads,
             "Import this first; FILE:FUNCTION also calls the function");
    replace("--timeout", &Config::timeout, "For one case; default: 30")->type_name("SECONDS");
  }

  void add_scan() {
    replace("path", &Config::sources,
            "A file, a folder or an installed package; default: 'sources' of the config");
    add_build_sources();
    add_out();
    list("--fail-on", &Config::fail_on, "Also fail on a changed default")->type_name("drift");
  }

  void add_merge() {
    replace("--baseline", &Config::baseline, "Compare the first build with this stored run")
        ->type_name("RUN_DIR");
    add_out();
  }

  void add_run() {
    add_rerun();
    add_merge();
    add_cluster();
    replace("--jobs", &Config::jobs, "Groups of ranks side by side; default: one a core, at most 8")
        ->type_name("N");
    replace("--shrink", &Config::shrink, "The time for shrinking findings; default: 120; 0 turns it off")
        ->type_name("SECONDS");
    on(command_
           .add_option("--for", duration_, "After the tier, search for new defects this long: 90s, 20m, 8h")
           ->type_name("DURATION"),
       [this](Config& config) { config.search = parse_duration(duration_); });
    add_user_cases();
    command_.add_flag("--blame", blame_,
                      "Also run without the preloads, and say whether they or the framework are at fault");
    command_.add_flag("--resume", resume_, "Continue the run in --out, or the history's last night");
    add_history();
    repeatable("--no-gate", ungated_, "Report this build's findings, but do not fail on them")
        ->type_name("LABEL");
    command_
        .add_option("--skip-code", skip_code_,
                    "Exit with this, not 3, if only a GPU, backend or package is missing")
        ->type_name("N")
        ->excludes("--history");
  }

  void add_user_cases() {
    add_code("--user-cases", user_cases_, &UserCode::cases,
             "Your own cases: functions with @rankdiff.case or @rankdiff.parity");
  }

  void add_policy() {
    on(command_.add_flag("--strict", given_.strict, "Fail on any failure, known or not"),
       [this](Config& config) { config.strict = given_.strict; });
    list("--fail-on", &Config::fail_on, "Also fail on drift, on flaky cases or on both")
        ->type_name("drift,flaky");
    replace("--known", &Config::known, "Your own known defects; repeatable")
        ->allow_extra_args(false)
        ->type_name("FILE");
    replace("--waive", &Config::waive, "Known defects whose regressions pass too; repeatable")
        ->allow_extra_args(false)
        ->type_name("FILE");
  }

  [[nodiscard]] bool names_builds() const {
    return !pythons_.empty() || !specs_.empty() || !libraries_.empty();
  }

  [[nodiscard]] Invocation invocation() const {
    const bool has_file = command_.count("--config") > 0 || fs::exists(config_file_);
    Config config = has_file ? read_config(with_home(config_file_)) : Config{};
    for (const auto& [option, change] : changes_) {
      // An unset variable in a script must not quietly turn a flag off.
      if (contains(option->results(), ""))
        throw UsageError(option->get_name() + " is empty; give it a value, or leave it out");
      if (option->count() > 0) change(config);
    }
    if (command_.get_option_no_throw("--shard") != nullptr &&
        contains(command_.get_option("--shard")->results(), ""))
      throw UsageError("--shard is empty; give it a value, or leave it out");
    if (names_builds()) config.builds = builds_in_order();
    if (config.builds.empty()) config.builds = {{.python = "python3"}};
    if (blame_) config.code = {{}, config.code.all_preloads(), config.code.cases, config.code.commands};
    if (blame_ && config.code.patches.empty())
      throw UsageError("--blame needs a patch to blame; name it with --preload");
    for (const std::string& label : ungated_) {
      const auto build = std::ranges::find(config.builds, label, &BuildSource::label);
      if (label.empty() || build == config.builds.end())
        throw UsageError("--no-gate: no build has the label '" + label +
                         "'; give one as in --build LABEL=SPEC");
      build->gate = false;
    }
    const CLI::Option* keep = command_.get_option_no_throw("--keep");
    if (keep != nullptr && keep->count() > 0 && config.history.empty())
      throw UsageError("--keep limits a history; name one with --history");
    if (skip_code_ && (*skip_code_ < 4 || *skip_code_ > 125))
      throw UsageError("--skip-code must be from 4 to 125");
    normalize(config);
    check_with_line(config, has_file);
    possible_drivers(config);
    return {.config = config,
            .share = parse_share(shard_.value_or("1/1")),
            .resume = resume_,
            .skip_code = skip_code_,
            .is_shard = shard_.has_value()};
  }

 private:
  using Change = std::function<void(Config&)>;

  CLI::Option* on(CLI::Option* option, Change change) {
    changes_.emplace_back(option, std::move(change));
    return option;
  }

  template <typename T>
  CLI::Option* replace(const std::string& name, T Config::*field, const std::string& help) {
    return on(command_.add_option(name, given_.*field, help),
              [this, field](Config& config) { config.*field = given_.*field; });
  }

  template <typename T>
  CLI::Option* list(const std::string& name, T Config::*field, const std::string& help) {
    return replace(name, field, help)->delimiter(',')->allow_extra_args(false);
  }

  CLI::Option* repeatable(const std::string& name, Strings& values, const std::string& help) {
    return command_.add_option(name, values, help + "; repeatable")->allow_extra_args(false);
  }

  // It comes before --out and --history, which may then set what it has cleared.
  void add_rerun() {
    on(command_.add_option("--rerun", rerun_, "Only the cases behind that run's new findings")
           ->type_name("RUN_DIR")
           ->excludes("selector", "--case", "--world", "--seed"),
       [this](Config& config) {
         config.cases = cases_to_rerun(with_home(rerun_));
         config.selectors.clear();
         config.worlds.clear();
         config.out.clear();
         config.history.clear();
       });
  }

  void add_cluster() {
    replace("--executor", &Config::executor, "Run here (the default), or as Slurm job arrays")
        ->type_name("local|slurm");
    replace("--split", &Config::split, "Slurm tasks for each backend and world size; default: 1")
        ->type_name("N");
    replace("--slurm-option", &Config::slurm_options,
            "For sbatch, as in --slurm-option=--partition=gpu; repeatable")
        ->allow_extra_args(false)
        ->type_name("OPTION");
    replace("--hosts", &Config::hosts, "Spread each cell's ranks over this many nodes, under srun")
        ->type_name("N");
  }

  // What only the commands that use these keys need to be right.
  void check(const Config& config) const {
    validate(config);
    for (const std::string& name : config.drivers) driver_named(name);
    if (command_.get_option_no_throw("--tier") == nullptr) return;
    tier_named(config.tier);
    for (const std::string& selector : config.selectors) parse_selector(selector);
    for (const std::string& id : config.cases) parse_case(id);
  }

  // A flag may have replaced what is wrong in the file, so the file is searched only once there is a fault.
  void check_with_line(const Config& config, bool has_file) const {
    try {
      check(config);
    } catch (const UsageError& fault) {
      const auto find_it = [&](const Config& so_far) {
        try {
          check(so_far);
        } catch (const UsageError& error) {
          if (std::string_view(error.what()) == fault.what()) throw;
        }
      };
      if (has_file) read_config(with_home(config_file_), find_it);
      throw;
    }
  }

  void add_out() {
    on(replace("--out", &Config::out, "Default: a new folder under ./rankdiff-runs")->type_name("RUN_DIR"),
       [](Config& config) { config.history.clear(); });
  }

  // --out and --history each say where the run goes, so either replaces both of the file's keys.
  void add_history() {
    on(replace("--history", &Config::history,
               "Add the run to this history, and compare it with the last good one")
           ->type_name("DIR")
           ->excludes("--out"),
       [](Config& config) { config.out.clear(); });
    replace("--keep", &Config::keep,
            "Nights that the history keeps, beside the last good one; default: 30, or more if it kept more")
        ->type_name("N");
  }

  void add_code(const std::string& name, Strings& values, Strings UserCode::*role, const std::string& help) {
    on(repeatable(name, values, help)->type_name("FILE_OR_MODULE"), [&values, role](Config& config) {
      (config.code.*role).clear();
      for (const std::string& value : values) (config.code.*role).push_back(resolve_preload(value, "."));
    });
  }

  // Each build is compared with the one before it, whichever flag named it.
  [[nodiscard]] std::vector<BuildSource> builds_in_order() const {
    std::vector<BuildSource> builds;
    std::size_t pythons = 0;
    std::size_t specs = 0;
    std::size_t libraries = 0;
    for (const CLI::Option* option : command_.parse_order()) {
      if (option == python_) builds.push_back(parse_python_flag(pythons_.at(pythons++)));
      if (option == library_) builds.push_back(parse_library_flag(libraries_.at(libraries++)));
      if (option == build_) builds.push_back(parse_build_flag(specs_.at(specs++)));
    }
    return builds;
  }

  CLI::App& command_;
  std::vector<std::pair<CLI::Option*, Change>> changes_;
  Config given_;
  std::string config_file_ = "rankdiff.toml";
  Strings selectors_, cases_, pythons_, specs_, libraries_, preloads_, user_cases_, ungated_, worlds_;
  std::string rerun_;
  std::string duration_;
  std::optional<int> skip_code_;
  const CLI::Option* python_ = nullptr;
  const CLI::Option* build_ = nullptr;
  const CLI::Option* library_ = nullptr;
  std::optional<std::string> shard_;
  bool resume_ = false;
  bool blame_ = false;
};

}  // namespace rankdiff
