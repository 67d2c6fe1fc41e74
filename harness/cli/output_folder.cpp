#include "harness/cli/output_folder.h"

#include <fcntl.h>
#include <fmt/chrono.h>
#include <fmt/core.h>
#include <sys/file.h>

#include "reports/annotations.h"
#include "reports/badge.h"
#include "reports/dashboard/page.h"
#include "reports/junit.h"
#include "reports/sarif.h"
#include "reports/store.h"
#include "reports/summary.h"
#include "reports/terminal.h"

namespace rankdiff {
namespace {

const std::time_t kStart = std::time(nullptr);

bool on_github() {
  const char* value = std::getenv("GITHUB_ACTIONS");
  return value != nullptr && std::string_view(value) == "true";
}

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
  Descriptor lock(::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC), "open " + path.string());
  if (::flock(lock.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    throw UsageError(fmt::format("another run is writing to '{}'; choose another --out", path.string()));
  }
  check_output_folder(invocation);
  return {path, std::move(lock)};
}

std::string time_of_start() { return fmt::format("{:%Y-%m-%dT%H:%M:%SZ}", fmt::gmtime(kStart)); }

ExitCode publish(Run& run, const RunWriter& writer, const fs::path& folder, const Config& config) {
  const Policy& policy = run.policy.emplace(Policy{config.strict, config.fail_on});
  writer.write_report(run);
  if (run.scan) write_file(folder / "scan.sarif", sarif_of(run, policy));
  write_file(folder / "junit.xml", junit_of(run, policy, folder.string()));
  write_file(folder / "summary.md", markdown_summary(run, policy, folder.string()));
  write_file(folder / "badge.svg", badge_of(ruling_on(run, policy)));
  write_dashboard(run, folder);

  const std::string summary =
      fmt::format("{0}The dashboard is {1}/index.html\nThe results are in {1}\n",
                  terminal_summary(run, policy, folder.string()), one_line(folder.string()));
  fmt::print(
      "{}", on_github() ? without_commands(summary) + annotations_of(run, policy, folder.string()) : summary);
  return exit_code_of(run, policy);
}

}  // namespace rankdiff
