// The per-user cache of installed builds. A build is there once its marker file is; a folder without one is
// what an interrupted install left, and the next install clears it away.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "matrix/builds/build_source.h"
#include "matrix/builds/python_support.h"

namespace rankdiff {

struct CachedBuild {
  std::string name;
  std::string spec;
  fs::path python;
  std::string python_version;  // "3.12"
  bool is_new = false;         // whether this process installed it just now
};

class BuildCache {
 public:
  using Notify = std::function<void(const std::string&)>;

  // $RANKDIFF_CACHE, or else rankdiff under $XDG_CACHE_HOME or ~/.cache.
  explicit BuildCache(Notify notify);

  [[nodiscard]] const fs::path& root() const { return root_; }
  [[nodiscard]] std::vector<CachedBuild> list() const;

  // The spec's builds: one for each Python that it was installed with.
  [[nodiscard]] std::vector<CachedBuild> find(const BuildSpec& spec) const;

  // The Python to install these builds with, or nothing if there is no choice to make. It installs no build.
  std::string shared_python(const std::vector<BuildSource>& builds);

  // Installs the build unless it is there, waiting for any other install to end. It gets the wished Python if
  // it supports that and the spec names none. A spec with @latest or @nightly is resolved anew in each run,
  // and only its last two builds stay. Throws RunError.
  CachedBuild provide(const BuildSpec& spec, const std::string& wished_python = "");

  // The interpreter that sees the build's requirements beside its framework, or the build's own if it has
  // none. It installs them unless they are there. The build's `python` must be set. Throws RunError.
  [[nodiscard]] std::string python_with_requirements(const BuildSource& build) const;
  // Whether that would install nothing.
  [[nodiscard]] bool has_requirements(const BuildSource& build) const;

  // Every version that the source has of the spec's first package. Throws RunError.
  [[nodiscard]] Strings versions_of(const BuildSpec& spec) const;

  // By name or by spec. Throws UsageError if there is none.
  void remove(const std::string& name_or_spec) const;

 private:
  [[nodiscard]] Descriptor lock() const;
  [[nodiscard]] fs::path tools() const { return root_ / "installers"; }
  [[nodiscard]] fs::path overlays() const { return root_ / "requirements"; }
  const BuildSpec& pinned(const BuildSpec& spec);
  PythonSupport& support_of(const BuildSpec& spec);
  CachedBuild find_or_install(const BuildSpec& spec, const std::string& wished_python);
  [[nodiscard]] CachedBuild install(const BuildSpec& spec, const std::string& python) const;
  void supersede(const BuildSpec& following, const CachedBuild& newest) const;
  void remove_build(const std::string& name) const;

  fs::path root_;
  Notify notify_;
  std::map<std::string, BuildSpec> pinned_;  // both by folder name
  std::map<std::string, PythonSupport> support_;
};

}  // namespace rankdiff
