#include "harness/session/doctor.h"

#include <fmt/core.h>

#include "cases/known/entries.h"
#include "cases/suites/catalog.h"
#include "harness/exec/scheduling/case_runner.h"
#include "harness/session/start.h"
#include "matrix/builds/build_cache.h"
#include "matrix/os/interrupt.h"
#include "matrix/os/process.h"

namespace rankdiff {
namespace {

void print_check(std::string_view state, std::string_view subject, const std::string& text) {
  fmt::print("{:<8}{:<12} {}\n", state, subject, one_line(text));
}

void describe_installers(const BuildCache& cache) {
  fs::path existing = cache.root();
  while (!fs::exists(existing)) existing = existing.parent_path();
  print_check("ok", "cache",
              fmt::format("{}: {}, {} GiB free", cache.root().string(), counted(cache.list().size(), "build"),
                          fs::space(existing).available >> 30));
  for (const auto& [name, without] : {std::pair{"uv", "the first wheel build will fetch it with pip"},
                                      {"micromamba", "conda: builds need it"}}) {
    const std::optional<fs::path> found = find_program(name);
    print_check(found ? "ok" : "note", name,
                found ? found->string() : fmt::format("not on PATH; {}", without));
  }
}

// Runs one real all-reduce in each backend. False if something that a run would need does not work.
bool try_build(const Config& config, const Probe& probe, ForkServer& server) {
  const Build& build = probe.build;
  print_check("ok", build.label,
              fmt::format("{} {}, Python {}, {}", probe.driver, build.versions(),
                          build.python_version.empty() ? "not used" : build.python_version,
                          counted(probe.gpus, "GPU")));
  BuildContext context(server, config.timeout, shipped_defects());
  bool healthy = true;
  for (const Cell& cell : plan_cells(config, probe, {1, 2})) {
    if (cell.world != (cell.on_gpu() && probe.gpus == 1 ? 1 : 2)) continue;
    std::string trouble = cell.skip_reason;
    try {
      if (trouble.empty())
        trouble = CaseRunner(context, cell)
                      .run(parse_case(fmt::format("collective/world={}/op=all_reduce", cell.world)))
                      .symptom;
    } catch (const RunError& error) {
      throw_if_interrupted();
      trouble = error.what();
    }
    const bool fine = trouble.empty() || (!cell.required && !cell.skip_reason.empty());
    print_check(trouble.empty() ? "ok"
                : fine          ? "note"
                                : "PROBLEM",
                build.label,
                fmt::format("{}: {}", cell.backend,
                            trouble.empty() ? "an all-reduce on " + counted(cell.world, "rank") + " is right"
                                            : trouble));
    healthy = healthy && fine;
  }
  return healthy;
}

}  // namespace

ExitCode doctor_command(const Invocation& invocation) {
  catch_interrupts();
  const BuildCache cache(tell);
  describe_installers(cache);
  Config config = invocation.config;
  config.builds.clear();
  config.executor = "local";  // it asks about this machine
  config.hosts = 1;
  std::vector<Provided> provided;
  for (BuildSource source : builds_to_provide(invocation.config)) {
    if (source.spec) {
      const std::vector<CachedBuild> cached = cache.find(*source.spec);
      if (cached.empty()) {
        print_check("note", "build",
                    source.spec->text() + " is not installed yet; 'rankdiff run' will install it");
        continue;
      }
      source.python = cached[0].python.string();
    }
    Provided build{with_shared_settings(config, source)};
    try {
      if (!cache.has_requirements(build.source)) {
        print_check("note", "build",
                    "the requirements for " + source.python +
                        " are not installed yet; 'rankdiff run' will install them");
        continue;
      }
      build.source.python = cache.python_with_requirements(build.source);
    } catch (const RunError& error) {
      throw_if_interrupted();
      build = {.problem = error.what()};
    }
    config.builds.push_back(source);
    provided.push_back(build);
  }

  bool healthy = true;
  for (const auto& [probe, server, second] : start_builds(config, provided)) {
    if (!server)
      print_check("PROBLEM", "build", probe.build.problem + "; name a build with --python or --build");
    healthy = server && try_build(config, probe, *server) && healthy;
  }
  return healthy ? ExitCode::ok : ExitCode::not_run;
}

}  // namespace rankdiff
