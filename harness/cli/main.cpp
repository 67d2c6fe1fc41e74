// The command line. Flags replace what the config file says.
#include <fmt/core.h>

#include "harness/cli/flags.h"
#include "harness/cli/help.h"
#include "harness/drivers/nccl/nccl.h"
#include "harness/exec/ranks/remote_host.h"
#include "harness/session/cell_list.h"
#include "harness/session/doctor.h"
#include "harness/session/scan_only.h"
#include "harness/session/slurm/slurm.h"
#include "harness/tools/bisect/request.h"
#include "matrix/config/project.h"

namespace rankdiff {

namespace {

ExitCode print_text(const std::string& text) {
  fmt::print("{}", text);
  return ExitCode::ok;
}

// For a command or a flag that is nearly right, the one that was meant.
std::string advice_on(const CLI::App& app) {
  const CLI::App* command = &app;
  while (!command->get_subcommands().empty()) command = command->get_subcommands()[0];
  Strings names;
  for (const CLI::Option* option : command->get_options()) names.push_back(option->get_name());
  for (const CLI::App* next : command->get_subcommands({})) names.push_back(next->get_name());
  for (const std::string& word : app.remaining(true)) {
    if (std::string advice = hint(split(word, '=')[0], names); advice.ends_with('?')) return advice;
  }
  return "see --help";
}

ExitCode dispatch(int argc, char** argv) {
  CLI::App app(
      "Runs generated cases on installed torch builds, checks every rank's bytes, and says what regressed.",
      "rankdiff");
  app.set_version_flag("--version", "rankdiff " RANKDIFF_VERSION);
  app.require_subcommand(0, 1);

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
  list_flags.add_drivers();
  list_flags.add_build_sources();
  list_flags.add_user_cases();

  CLI::App& diff = *app.add_subcommand("diff", "Compare the gating builds of two stored runs");
  std::string old_run;
  std::string new_run;
  diff.add_option("old_run", old_run, "The run to compare with")->required();
  diff.add_option("new_run", new_run, "The run to judge")->required();
  Flags diff_flags(diff);
  diff_flags.add_policy();

  CLI::App& merge = *app.add_subcommand("merge", "Put the shards of a run together, and judge the whole");
  Strings shards;
  merge.add_option("run", shards, "Run directories, made with --shard")->required();
  Flags merge_flags(merge);
  merge_flags.add_merge();
  merge_flags.add_policy();

  CLI::App& report = *app.add_subcommand("report", "Make one dashboard of stored runs, with their trend");
  Strings runs;
  std::string site;
  report.add_option("run", runs, "Run directories, the oldest first")->required();
  report.add_option("--out", site, "A new folder, or an earlier site")->type_name("DIR")->required();

  std::string case_id;
  CLI::App& explain =
      *app.add_subcommand("explain", "Show who holds what before and after a case, and the rules behind it");
  explain.add_option("case", case_id, "A case id")->required();
  Flags explain_flags(explain);
  explain_flags.add_conditions();

  CLI::App& repro = *app.add_subcommand("repro", "Print a script that runs a case with the framework alone");
  repro.add_option("case", case_id, "A case id")->required();
  Flags repro_flags(repro);
  repro_flags.add_conditions();
  repro_flags.add_user_cases();

  CLI::App& bisect = *app.add_subcommand("bisect", "Find the first build on which a case fails");
  BisectRequest search;
  bisect.add_option("case", search.cases, "Case ids; a build is bad if any of them fails")->required();
  bisect
      .add_option("--releases", search.releases,
                  "Search an index: torch, conda:pytorch, \"torch --pre --index-url URL\"")
      ->type_name("SPEC");
  bisect.add_option("--wheels", search.wheels, "Search the torch wheels in a folder")->type_name("DIR");
  bisect.add_option("--checkout", search.checkout, "Search the commits of a git checkout")->type_name("DIR");
  bisect
      .add_option("--build-command", search.build_command,
                  "Run in the checkout, to build a commit for --python")
      ->type_name("COMMAND");
  bisect.add_option("--good", search.good, "The oldest version or commit to try")->type_name("FROM");
  bisect.add_option("--bad", search.bad, "The newest version or commit to try")->type_name("TO");
  Flags bisect_flags(bisect);
  bisect_flags.add_builds();
  bisect_flags.add_user_cases();

  CLI::App& scan =
      *app.add_subcommand("scan", "Check what your code takes from torch on each build, without running it");
  Flags scan_flags(scan);
  scan_flags.add_scan();

  CLI::App& init = *app.add_subcommand("init", "Look at a project, and write a rankdiff.toml for it");
  std::string project = ".";
  init.add_option("folder", project, "Default: this one");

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

  CLI::App& cells =
      *app.add_subcommand("cells", "Print the suites and cells that a run splits into, one a line");
  Flags cells_flags(cells);
  cells_flags.add_selection();
  cells_flags.add_conditions();
  cells_flags.add_user_cases();

  CLI::App& completion = *app.add_subcommand("completion", "Print the completion script for a shell");
  std::string shell;
  completion.add_option("shell", shell)->type_name("bash|zsh|fish")->required();

  if (argc > 1 && argv[1] == kComplete) {
    fmt::print("{}", completions(syntax_of(app), {argv + 2, argv + argc}));
    return ExitCode::ok;
  }
  add_examples(app);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    if (error.get_exit_code() != 0) throw UsageError(fmt::format("{}; {}", error.what(), advice_on(app)));
    app.exit(error);
    return ExitCode::ok;
  }

  if (run) {
    Invocation invocation = run_flags.invocation();
    invocation.arguments.assign(argv + 1, argv + argc);
    become_task(invocation);
    return invocation.config.history.empty() ? run_command(invocation) : night_command(invocation);
  }
  if (completion) return print_text(completion_script(shell));
  if (cells) return print_text(join(list_cells(cells_flags.invocation()), "\n") + "\n");
  if (list) return list_command(list_flags.invocation());
  if (scan) return scan_command(scan_flags.invocation());
  if (init) return print_text(write_first_config(project));
  if (doctor) return doctor_command(doctor_flags.invocation());
  if (diff) return diff_command(diff_flags.invocation().config, old_run, new_run);
  if (merge) return merge_command(merge_flags.invocation(), shards);
  if (report) return report_command(runs, site);
  if (explain) return explain_command(explain_flags.invocation().config, case_id);
  if (repro) return repro_command(repro_flags.invocation().config, case_id);
  search.names_builds = bisect_flags.names_builds();
  if (bisect) return bisect_command(bisect_flags.invocation().config, search, tell);
  if (add) return add_builds_command(names, gpu);
  if (remove) return remove_builds_command(names);
  if (builds) return list_builds_command();
  throw UsageError("name a command, such as run, scan or init; --help lists them all");
}

}  // namespace
}  // namespace rankdiff

int main(int argc, char** argv) {
  using rankdiff::ExitCode;
  if (argc > 1 && argv[1] == rankdiff::kServeNccl) return rankdiff::serve_nccl({argv + 2, argv + argc});
  try {
    if (argc == 3 && argv[1] == rankdiff::kServeHost) {
      rankdiff::serve_host(argv[2]);
      return 0;
    }
    const ExitCode code = rankdiff::dispatch(argc, argv);
    if (std::fflush(stdout) != 0) throw rankdiff::RunError("cannot write to standard output");
    return static_cast<int>(code);
  } catch (const rankdiff::UsageError& error) {
    rankdiff::tell(rankdiff::with_printable_urls(error.what()));  // it may quote a URL from the wrong place
    return static_cast<int>(ExitCode::usage);
  } catch (const std::exception& error) {
    rankdiff::tell(error.what());
    return static_cast<int>(ExitCode::not_run);
  }
}
