// The per-user cache of installed builds. A build is there once its marker file is; a folder without one is
// what an interrupted install left, and the next install clears it away.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "matrix/builds/build_spec.h"

namespace rankdiff {

struct CachedBuild {
  std::string name;
  std::string spec;
  fs::path python;
};

class BuildCache {
 public:
  using Notify = std::function<void(const std::string&)>;

  // $RANKDIFF_CACHE, or else rankdiff under $XDG_CACHE_HOME or ~/.cache.
  explicit BuildCache(Notify notify);

  [[nodiscard]] const fs::path& root() const { return root_; }
  [[nodiscard]] std::vector<CachedBuild> list() const;
  [[nodiscard]] std::optional<CachedBuild> find(const BuildSpec& spec) const;

  // Installs the build unless it is there, waiting for any other install to end. A spec with @latest or
  // @nightly is resolved anew each time, and only its last two builds stay. Throws RunError.
  [[nodiscard]] CachedBuild provide(const BuildSpec& spec) const;

  // Every version that the source has of the spec's first package. Throws RunError.
  [[nodiscard]] Strings versions_of(const BuildSpec& spec) const;

  // By name or by spec. Throws UsageError if there is none.
  void remove(const std::string& name_or_spec) const;

 private:
  [[nodiscard]] Descriptor lock() const;
  [[nodiscard]] CachedBuild install(const BuildSpec& spec) const;
  void supersede(const BuildSpec& following, const CachedBuild& newest) const;

  fs::path root_;
  Notify notify_;
};

}  // namespace rankdiff
