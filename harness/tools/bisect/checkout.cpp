#include "harness/tools/bisect/checkout.h"

#include <fmt/core.h>

#include "cases/model/error.h"
#include "matrix/os/process.h"

namespace rankdiff {

Checkout::Checkout(fs::path folder, std::string command, std::string python)
    : folder_(std::move(folder)), command_(std::move(command)), python_(std::move(python)) {
  if (!git({"status", "--porcelain", "--untracked-files=no", "--ignore-submodules"}).empty())
    throw UsageError(
        fmt::format("'{}' has uncommitted changes; commit or stash them first", folder_.string()));
  start_ = last_line(git({"rev-parse", "--abbrev-ref", "HEAD"}));
  if (start_ == "HEAD") start_ = last_line(git({"rev-parse", "HEAD"}));
}

// No file of the user's may be lost: what the build command changed is stashed, and an ignored file that is
// in the way stops the checkout.
void Checkout::move_to(const Strings& target) const {
  Strings checkout = {"checkout", "--quiet", "--no-overwrite-ignore"};
  checkout.insert(checkout.end(), target.begin(), target.end());
  for (const Strings& arguments :
       {Strings{"stash", "push", "--quiet", "--message", "changed during rankdiff bisect"}, checkout})
    run_despite_interrupts(git_command(arguments), "git", std::chrono::minutes(10));
}

Checkout::~Checkout() {
  try {
    move_to({start_, "--"});
  } catch (const std::exception& error) {
    static_cast<void>(std::fprintf(stderr, "rankdiff: cannot return %s to %s: %s\n", folder_.c_str(),
                                   start_.c_str(), error.what()));
  }
}

std::vector<Candidate> Checkout::commits(const Range& range) const {
  const auto commit_of = [&](const std::string& name) {
    return last_line(git({"rev-parse", "--verify", "--end-of-options", name + "^{commit}"}));
  };
  const std::string good = commit_of(range.good);
  const std::string bad = commit_of(range.bad.empty() ? "HEAD" : range.bad);
  const std::string later = git({"log", "--first-parent", "--reverse", "--format=%h %s", good + ".." + bad});
  if (later.empty())
    throw UsageError(fmt::format("no commit comes after '{}' on the way to the bad one", range.good));
  std::vector<Candidate> candidates;
  for (const std::string& line : split(git({"log", "-1", "--format=%h %s", good}) + later, '\n')) {
    if (line.empty()) continue;
    candidates.push_back({line, [this, commit = split(line, ' ')[0]](const std::string&, const auto& use) {
                            move_to({"--detach", commit});
                            const Finished built =
                                run_to_end({"/bin/sh", "-c", "cd \"$0\" || exit\n" + command_,
                                            fs::absolute(folder_).string()});
                            if (!built.succeeded)
                              throw RunError("the build command failed: " +
                                             one_line(with_printable_urls(last_line(built.output))));
                            use(python_);
                          }});
  }
  return candidates;
}

Strings Checkout::git_command(const Strings& arguments) const {
  const std::optional<fs::path> program = find_program("git");
  if (!program) throw RunError("git is not on PATH");
  Strings command = {program->string(), "-C", folder_.string()};
  command.insert(command.end(), arguments.begin(), arguments.end());
  return command;
}

std::string Checkout::git(const Strings& arguments) const {
  const Finished finished = run_to_end(git_command(arguments), SIZE_MAX);
  if (!finished.succeeded)
    throw UsageError(fmt::format("git {} in '{}' says: {}", join(arguments, " "), folder_.string(),
                                 gist_of(finished.output)));
  return finished.output;
}

}  // namespace rankdiff
