#include "harness/session/output_folder.h"

#include <fmt/chrono.h>
#include <fmt/core.h>

#include "reports/store/store.h"

namespace rankdiff {
namespace {

// False if it was there already.
bool create(const fs::path& folder) {
  std::error_code error;
  if (folder.has_parent_path()) fs::create_directories(folder.parent_path(), error);
  const bool created = fs::create_directory(folder, error);
  if (error) throw RunError(fmt::format("cannot create '{}': {}", folder.string(), error.message()));
  return created;
}

fs::path new_dated_folder() {
  const std::time_t now = std::time(nullptr);
  const std::string stem = fmt::format("rankdiff-runs/{:%Y%m%d-%H%M%S}", *std::localtime(&now));
  std::string folder = stem;
  for (int copy = 2; !create(folder); ++copy) folder = fmt::format("{}-{}", stem, copy);
  return folder;
}

}  // namespace

void check_output_folder(const Invocation& invocation) {
  const std::string& out = invocation.config.out;
  if (out.empty() && invocation.resume)
    throw UsageError("--resume needs --out, to say which run to continue");
  if (!fs::exists(out) || (fs::is_directory(out) && fs::is_empty(out)) ||
      (invocation.resume && fs::is_directory(out) && (holds_a_run(out) || holds_only_a_beginning(out))))
    return;
  throw UsageError(
      holds_a_run(out)
          ? fmt::format("'{}' already holds a run; choose another --out, or continue it with --resume", out)
          : fmt::format("'{}' exists and is not an empty folder; choose another --out", out));
}

OutputFolder claim_output_folder(const Invocation& invocation) {
  const fs::path path = invocation.config.out.empty() ? new_dated_folder() : fs::path(invocation.config.out);
  create(path);
  Descriptor lock =
      lock_folder(path, fmt::format("another run is writing to '{}'; choose another --out", path.string()));
  check_output_folder(invocation);
  return {path, std::move(lock)};
}

void gather_logs(const fs::path& part, const fs::path& folder) {
  using enum fs::copy_options;
  if (fs::is_directory(part / "logs"))
    fs::copy(part / "logs", folder / "logs", recursive | overwrite_existing | skip_symlinks);
}

}  // namespace rankdiff
