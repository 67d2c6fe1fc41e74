// The command line. Flags replace what the config file says.
#include <fmt/core.h>

#include <CLI/CLI.hpp>

#include "harness/cli/commands.h"
#include "harness/drivers/driver.h"

namespace rankdiff {

void tell(const std::string& message) { fmt::print(stderr, "rankdiff: {}\n", one_line(message)); }

namespace {

// The flags of one command. Each, if it is given, changes the invocation that the config file began.
class Flags {
 public:
  explicit Flags(CLI::App& command) : command_(command) {
    command.add_option("--config", config_file_, "Default: ./rankdiff.toml, if there is one")
        ->type_name("FILE");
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
    replace("--tier", &Config::tier, "smoke (the default), nightly or full")->type_name("NAME");
    list("--world", &Config::worlds, "World sizes; default: all that the tier has")->type_name("N,...");
    replace("--seed", &Config::seed, "Add random cases, drawn from this seed")->type_name("N");
    command_.add_option("--shard", shard_, "Take only the Kth of N stable parts")->type_name("K/N");
  }

  void add_builds() {
    python_ =
        repeatable("--python", pythons_, "An installed build, used as it is")->type_name("[LABEL=]PATH");
    build_ = repeatable("--build", specs_,
                        "A build to install or reuse: torch==2.13.0, conda:pytorch==2.13.0, a wheel")
                 ->type_name("[LABEL=]SPEC");
    list("--backend", &Config::backends, "gloo, nccl or both; one that is named must run")
        ->type_name("NAME,...");
    replace("--driver", &Config::driver, "Default: torch")->type_name("NAME");
    on(repeatable("--preload", preloads_, "Import this first; FILE:FUNCTION also calls the function")
           ->type_name("FILE_OR_MODULE"),
       [this](Config& config) {
         config.preloads.clear();
         for (const std::string& preload : preloads_)
           config.preloads.push_back(resolve_preload(preload, "."));
       });
    replace("--timeout", &Config::timeout, "For one case; default: 30")->type_name("SECONDS");
  }

  void add_run() {
    replace("--baseline", &Config::baseline, "Compare the first build with this stored run")
        ->type_name("RUN_DIR");
    replace("--out", &Config::out, "Default: a new folder under ./rankdiff-runs")->type_name("RUN_DIR");
    replace("--jobs", &Config::jobs, "Groups of ranks side by side; default: one a core, at most 8")
        ->type_name("N");
    command_.add_flag("--resume", resume_, "Continue the run in --out");
  }

  void add_policy() {
    on(command_.add_flag("--strict", given_.strict, "Fail on any failure, known or not"),
       [this](Config& config) { config.strict = given_.strict; });
    list("--fail-on", &Config::fail_on, "Also fail on drift, on flaky cases or on both")
        ->type_name("drift,flaky");
  }

  [[nodiscard]] Invocation invocation() const {
    const bool has_file = command_.count("--config") > 0 || fs::exists(config_file_);
    Config config = has_file ? read_config(config_file_) : Config{};
    for (const auto& [option, change] : changes_) {
      // An unset variable in a script must not quietly turn a flag off.
      if (contains(option->results(), ""))
        throw UsageError(option->get_name() + " is empty; give it a value, or leave it out");
      if (option->count() > 0) change(config);
    }
    if (!pythons_.empty() || !specs_.empty()) config.builds = builds_in_order();
    if (config.builds.empty()) config.builds = {{.python = "python3"}};
    validate(config);
    driver_named(config.driver);
    return {config, parse_share(shard_), resume_};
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

  // Each build is compared with the one before it, whichever flag named it.
  [[nodiscard]] std::vector<BuildSource> builds_in_order() const {
    std::vector<BuildSource> builds;
    std::size_t pythons = 0;
    std::size_t specs = 0;
    for (const CLI::Option* option : command_.parse_order()) {
      if (option == python_) builds.push_back(parse_python_flag(pythons_.at(pythons++)));
      if (option == build_) builds.push_back(parse_build_flag(specs_.at(specs++)));
    }
    return builds;
  }

  CLI::App& command_;
  std::vector<std::pair<CLI::Option*, Change>> changes_;
  Config given_;
  std::string config_file_ = "rankdiff.toml";
  Strings selectors_, cases_, pythons_, specs_, preloads_;
  const CLI::Option* python_ = nullptr;
  const CLI::Option* build_ = nullptr;
  std::string shard_ = "1/1";
  bool resume_ = false;
};

ExitCode dispatch(int argc, char** argv) {
  CLI::App app(
      "Runs generated cases on installed torch builds, checks every rank's bytes, and says what regressed.",
      "rankdiff");
  app.set_version_flag("--version", "rankdiff " RANKDIFF_VERSION);
  app.require_subcommand(0, 1);
  app.footer(
      "Example:\n  rankdiff run --build torch==2.12.1 --build torch==2.13.0\n\n"
      "Exit codes: 0 nothing new is wrong; 1 a regression or a new failure; 2 bad arguments; 3 work left "
      "undone.");

  CLI::App& run =
      *app.add_subcommand("run", "Run cases on builds, comparing each build with the one before it");
  Flags run_flags(run);
  run_flags.add_selection();
  run_flags.add_builds();
  run_flags.add_run();
  run_flags.add_policy();

  CLI::App& list = *app.add_subcommand("list", "Print case ids, one a line");
  Flags list_flags(list);
  list_flags.add_selection();

  CLI::App& diff = *app.add_subcommand("diff", "Compare the last builds of two stored runs");
  std::string old_run;
  std::string new_run;
  diff.add_option("old_run", old_run, "The run to compare with")->required();
  diff.add_option("new_run", new_run, "The run to judge")->required();
  Flags diff_flags(diff);
  diff_flags.add_policy();

  CLI::App& doctor = *app.add_subcommand("doctor", "Check that this machine can run cases on the builds");
  Flags doctor_flags(doctor);
  doctor_flags.add_builds();

  CLI::App& builds =
      *app.add_subcommand("builds", "Manage the cache of installed builds")->require_subcommand(1);
  Strings names;
  bool gpu = false;
  CLI::App& add = *builds.add_subcommand("add", "Install builds, and print the path of each interpreter");
  add.add_option("spec", names, "torch==2.13.0, conda:pytorch==2.13.0, a wheel")->required();
  add.add_flag("--gpu", gpu, "Prefer a CUDA build to a CPU one");
  builds.add_subcommand("list", "Print the name, spec and interpreter of each installed build");
  CLI::App& remove = *builds.add_subcommand("remove", "Delete installed builds");
  remove.add_option("name", names, "A name or a spec, as 'builds list' prints them")->required();

  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    if (error.get_exit_code() != 0) throw UsageError(fmt::format("{}; see --help", error.what()));
    app.exit(error);
    return ExitCode::ok;
  }

  if (run) return run_command(run_flags.invocation());
  if (list) return list_command(list_flags.invocation());
  if (doctor) return doctor_command(doctor_flags.invocation());
  if (diff) {
    const Config config = diff_flags.invocation().config;
    return diff_command(old_run, new_run, {config.strict, config.fail_on});
  }
  if (add) return add_builds_command(names, gpu);
  if (remove) return remove_builds_command(names);
  if (builds) return list_builds_command();
  throw UsageError("name a command: run, list, diff, doctor or builds; see --help");
}

}  // namespace
}  // namespace rankdiff

int main(int argc, char** argv) {
  using rankdiff::ExitCode;
  try {
    const ExitCode code = rankdiff::dispatch(argc, argv);
    if (std::fflush(stdout) != 0) throw rankdiff::RunError("cannot write to standard output");
    return static_cast<int>(code);
  } catch (const rankdiff::UsageError& error) {
    rankdiff::tell(error.what());
    return static_cast<int>(ExitCode::usage);
  } catch (const std::exception& error) {
    rankdiff::tell(error.what());
    return static_cast<int>(ExitCode::not_run);
  }
}
