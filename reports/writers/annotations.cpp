#include "reports/writers/annotations.h"

#include <fmt/core.h>

#include <filesystem>
#include <random>

#include "reports/writers/entries.h"
#include "reports/writers/markdown.h"
#include "reports/writers/tally.h"

namespace rankdiff {
namespace {

constexpr std::size_t kMostOfALevel = 10;  // GitHub drops a step's further ones
constexpr std::size_t kLongestTitle = 200;
constexpr std::size_t kLongestMessage = 4000;

std::string encoded(const std::string& text, std::string_view reserved) {
  std::string result;
  for (const char letter : text) {
    const bool plain = reserved.find(letter) == std::string_view::npos;
    result += plain ? std::string(1, letter) : fmt::format("%{:02X}", static_cast<int>(letter));
  }
  return result;
}

std::string property(std::string_view text) { return encoded(one_line(text), "%:,"); }

std::string command(const char* level, const std::string& title, const std::string& message,
                    const std::string& place = "") {
  return fmt::format("::{} {}title={}::{}\n", level, place,
                     property("rankdiff: " + clipped(title, kLongestTitle)),
                     encoded(printable(clipped(message, kLongestMessage)), "%\n"));
}

// GitHub wants paths from the root of the checkout, which is where a scan runs.
std::string place_of(const Finding& finding) {
  if (finding.locations.empty()) return "";
  const Location& at = finding.locations[0];
  const auto file = std::filesystem::absolute(at.file).lexically_normal().lexically_proximate(
      std::filesystem::current_path());
  return fmt::format("file={},line={},col={},", property(file.string()), at.line, at.column);
}

std::string within_limit(Strings commands, const char* level) {
  if (commands.size() > kMostOfALevel) {
    const std::size_t left = commands.size() - (kMostOfALevel - 1);
    commands.resize(kMostOfALevel - 1);
    commands.push_back(
        command(level, fmt::format("{} more", left), "summary.md and index.html have the rest"));
  }
  return join(commands, "");
}

}  // namespace

std::string annotations_of(const Run& run, const Policy& policy, const std::string& folder) {
  Strings errors;
  Strings warnings;
  if (!run.not_run.empty()) errors.push_back(command("error", "not run", join(run.not_run, "\n")));
  for (const Finding& finding : run.findings) {
    const Standing standing = standing_of(finding);
    const bool fails = blocks(run, finding, policy);
    if (!fails && standing != Standing::fresh && standing != Standing::flaky) continue;
    (fails ? errors : warnings)
        .push_back(command(fails ? "error" : "warning", finding.title, finding_in_words(run, finding, folder),
                           place_of(finding)));
  }
  const RunVerdict verdict = verdict_of(run, policy);
  return within_limit(errors, "error") + within_limit(warnings, "warning") +
         (verdict.name == "ok" ? command("notice", "OK", verdict.reason) : "");
}

std::string without_commands(const std::string& text) {
  std::random_device random;
  const std::string token = fmt::format("rankdiff-{:08x}{:08x}{:08x}", random(), random(), random());
  return fmt::format("::stop-commands::{0}\n{1}::{0}::\n", token, text);
}

}  // namespace rankdiff
