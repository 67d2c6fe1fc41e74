#include "harness/tools/bisect/candidates.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "cases/model/version.h"
#include "matrix/builds/installers.h"
#include "matrix/config/cells.h"
#include "matrix/os/interrupt.h"

namespace rankdiff {
namespace {

using Use = std::function<void(const std::string&)>;

Candidate installing(std::string name, const BuildSpec& spec, BuildCache& cache, bool keep) {
  return {std::move(name),
          [spec, &cache, keep](const std::string& wished_python, const Use& use) {
            const CachedBuild build = cache.provide(spec, wished_python);
            const bool stays = keep || !build.is_new;
            try {
              use(build.python.string());
            } catch (const RunError&) {
              if (!stays) cache.remove(build.name);
              throw;
            }
            if (!stays) cache.remove(build.name);
          },
          {.spec = spec}};
}

// Sorted from old to new, one for each version.
std::vector<Candidate> within(std::vector<Candidate> candidates, const Range& range,
                              const std::string& source) {
  const auto order = [](const Candidate& candidate) { return order_of_version(candidate.name); };
  for (const std::string& bound : {range.good, range.bad}) {
    if (!bound.empty() && std::isdigit(static_cast<unsigned char>(bound[0])) == 0)
      throw UsageError(fmt::format("'{}' is not a version such as 2.13.0", bound));
  }
  std::erase_if(candidates, [&](const Candidate& candidate) {
    return (!range.good.empty() && order(candidate) < order_of_version(range.good)) ||
           (!range.bad.empty() && order(candidate) > order_of_version(range.bad));
  });
  std::stable_sort(candidates.begin(), candidates.end(),
                   [&](const Candidate& a, const Candidate& b) { return order(a) < order(b); });
  candidates.erase(std::unique(candidates.begin(), candidates.end(),
                               [&](const Candidate& a, const Candidate& b) { return order(a) == order(b); }),
                   candidates.end());
  if (candidates.empty())
    throw UsageError(fmt::format("{} has no build{}", source,
                                 range.good.empty() && range.bad.empty() ? "" : " from --good to --bad"));
  return candidates;
}

}  // namespace

std::vector<Candidate> named_builds(const Config& config, BuildCache& cache) {
  std::vector<Candidate> candidates;
  for (const BuildSource& source : builds_to_provide(config)) {
    const auto as_it_is = [python = source.python](const std::string&, const Use& use) { use(python); };
    candidates.push_back(source.spec ? installing(source.label, *source.spec, cache, true)
                                     : Candidate{source.label, as_it_is});
    candidates.back().source = source;
  }
  return candidates;
}

std::vector<Candidate> releases_of(const BuildSpec& spec, const Range& range, BuildCache& cache) {
  const std::string& package = spec.packages.at(0);
  if (package_of(package) != package || mentions(package, "/"))
    throw UsageError(fmt::format(
        "--releases must begin with a bare package name, not '{}'; bound it with --good and --bad", package));
  std::vector<Candidate> candidates;
  for (const std::string& version : cache.versions_of(spec)) {
    BuildSpec pinned = spec;
    const std::string name = split(version, '+')[0];
    pinned.packages[0] += "==" + name;
    candidates.push_back(installing(name, pinned, cache, false));
  }
  return within(std::move(candidates), range, spec.text());
}

std::vector<Candidate> wheels_in(const fs::path& folder, const Range& range, bool gpu, BuildCache& cache) {
  if (!fs::is_directory(folder)) throw UsageError(fmt::format("there is no folder '{}'", folder.string()));
  std::map<std::string, std::vector<Candidate>> by_version;  // several wheels may differ only in their tags
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    const Strings parts = split(entry.path().filename().string(), '-');
    if (entry.path().extension() != ".whl" || parts.size() < 5 || parts[0] != "torch") continue;
    const BuildSpec spec{.packages = {fs::absolute(entry.path()).lexically_normal().string()}, .gpu = gpu};
    by_version[split(parts[1], '+')[0]].push_back(installing(parts[1], spec, cache, false));
  }
  std::vector<Candidate> candidates;
  for (auto& [version, wheels] : by_version) {
    // By file name, so that each version is tried with the same Python first.
    std::sort(wheels.begin(), wheels.end(), [](const Candidate& a, const Candidate& b) {
      return a.source.spec.value_or(BuildSpec{}).packages < b.source.spec.value_or(BuildSpec{}).packages;
    });
    const auto first_that_installs = [choices = wheels](const std::string& wished_python, const Use& use) {
      for (const Candidate& wheel : choices) {
        try {
          return wheel.provide(wished_python, use);
        } catch (const RunError&) {
          if (&wheel == &choices.back() || interrupted()) throw;
        }
      }
    };
    candidates.push_back({version, first_that_installs, wheels[0].source});
  }
  return within(std::move(candidates), range, fmt::format("the folder '{}'", folder.string()));
}

}  // namespace rankdiff
