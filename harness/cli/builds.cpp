// rankdiff builds add|list|remove
#include <fmt/core.h>

#include "harness/cli/commands.h"
#include "matrix/builds/build_cache.h"
#include "matrix/os/interrupt.h"

namespace rankdiff {

ExitCode add_builds_command(const Strings& specs, bool gpu) {
  std::vector<BuildSpec> parsed;
  for (const std::string& spec : specs) parsed.emplace_back(parse_build_spec(spec, ".")).gpu = gpu;
  catch_interrupts();
  BuildCache cache(tell);
  for (const BuildSpec& spec : parsed) fmt::print("{}\n", cache.provide(spec).python.string());
  return ExitCode::ok;
}

ExitCode list_builds_command() {
  const BuildCache cache(tell);
  const std::vector<CachedBuild> builds = cache.list();
  if (builds.empty()) tell("no builds are installed in " + cache.root().string());
  for (const CachedBuild& build : builds)
    fmt::print("{}\t{}\t{}\n", build.name, build.spec, build.python.string());
  return ExitCode::ok;
}

ExitCode remove_builds_command(const Strings& names) {
  const BuildCache cache(tell);
  for (const std::string& name : names) cache.remove(name);
  return ExitCode::ok;
}

}  // namespace rankdiff
