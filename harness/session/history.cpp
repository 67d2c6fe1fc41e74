#include "harness/session/history.h"

#include <fmt/chrono.h>
#include <fmt/core.h>

#include <algorithm>

#include "cases/model/text.h"
#include "reports/store/draft.h"
#include "reports/store/store.h"

namespace rankdiff {
namespace {

constexpr const char* kLedger = "nights.tsv";
constexpr const char* kLedgerDraft = "nights.tsv.new";
constexpr const char* kHeading = "rankdiff night\tselection\texit code";
constexpr const char* kInventory = "files.txt";
constexpr const char* kLimit = "keep.txt";
constexpr std::int64_t kUsualLimit = 30;

Descriptor lock_history(const fs::path& folder) {
  std::error_code error;
  fs::create_directories(folder, error);
  if (error)
    throw UsageError(fmt::format("cannot keep a history in '{}': {}", folder.string(), error.message()));
  return lock_folder(folder,
                     fmt::format("another run is adding to the history '{}'; wait for it", folder.string()));
}

// A name becomes a path, so it must be one that `begin` could have given.
std::optional<Night> night_from(const std::string& line) {
  const Strings parts = split(line, '\t');
  if (parts.size() != 3 || parts[0].empty() ||
      parts[0].find_first_not_of("0123456789-T") != std::string::npos)
    return std::nullopt;
  if (parts[2] == "-") return Night{parts[0], parts[1]};
  const std::int64_t code = parse_integer(parts[2]).value_or(-1);
  if (code < 0 || code > static_cast<int>(ExitCode::not_run)) return std::nullopt;
  return Night{parts[0], parts[1], static_cast<ExitCode>(code)};
}

std::vector<Night> read_ledger(const fs::path& file) {
  const Strings lines = split(read_file(file), '\n');
  if (lines[0] != kHeading)
    throw UsageError(
        fmt::format("'{}' is not rankdiff's list of nights; choose another --history", file.string()));
  std::vector<Night> nights;
  for (std::size_t i = 1; i < lines.size(); ++i) {
    if (lines[i].empty()) continue;
    const std::optional<Night> night = night_from(lines[i]);
    if (!night || std::ranges::count(nights, night->name, &Night::name) > 0)
      throw UsageError(fmt::format("{}:{}: this line is damaged; mend or delete it", file.string(), i + 1));
    nights.push_back(*night);
  }
  return nights;
}

// From the folder, each after what it holds. Links are not followed.
Strings entries_in(const fs::path& folder) {
  Strings entries;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder))
    entries.push_back(entry.path().lexically_relative(folder).string());
  std::ranges::reverse(entries);
  return entries;
}

std::set<std::string> written_by_night(const fs::path& folder) {
  if (!fs::exists(folder / kInventory)) {  // it was killed
    std::set<std::string> own = {kReportFile, draft_of(kReportFile), kResultsFile, draft_of(kResultsFile),
                                 "tasks"};
    for (const std::string& entry :
         fs::is_directory(folder / "tasks") ? entries_in(folder / "tasks") : Strings())
      own.insert("tasks/" + entry);
    return own;
  }
  const Strings listed = split(read_file(folder / kInventory) + kInventory, '\n');
  return {listed.begin(), listed.end()};
}

// Whatever someone has added stays, with the folders round it.
void remove_night(const fs::path& folder) {
  if (fs::is_symlink(folder) || !fs::is_directory(folder)) return;
  const std::set<std::string> own = written_by_night(folder);
  std::error_code not_empty;
  for (const std::string& entry : entries_in(folder)) {
    if (own.contains(entry)) fs::remove(folder / entry, not_empty);
  }
  fs::remove(folder, not_empty);
}

// Without a build that gates, a night exits with 0 whatever it finds.
bool is_good(const Night& night, const fs::path& folder) {
  try {
    return night.code == ExitCode::ok &&
           std::ranges::any_of(parse_report(read_file(folder / kReportFile)).run.builds(), &Build::gates);
  } catch (const std::exception& error) {
    throw UsageError(fmt::format("cannot read {}: {}", (folder / kReportFile).string(), error.what()));
  }
}

}  // namespace

History::History(fs::path folder) : folder_(std::move(folder)), lock_(lock_history(folder_)) {
  if (fs::exists(folder_ / kLedger)) {
    nights_ = read_ledger(folder_ / kLedger);
    std::erase_if(nights_, [&](const Night& night) { return !holds_a_run(folder_of(night)); });
    for (Night& night : nights_) night.is_good = is_good(night, folder_of(night));
    return;
  }
  for (const fs::directory_entry& entry : fs::directory_iterator(folder_)) {
    if (!contains({kLedgerDraft, "lost+found"}, entry.path().filename().string()))
      throw UsageError(fmt::format(
          "'{}' holds other files and no history; give --history a new or empty folder", folder_.string()));
  }
}

std::optional<Night> History::last_good(const std::string& selection) const {
  std::optional<Night> found;
  for (const Night& night : nights_) {
    if (night.is_good && (night.selection == selection || !found || found->selection != selection))
      found = night;
  }
  return found;
}

void History::begin(const std::string& selection, std::time_t now) {
  const std::string stem = fmt::format("{:%Y-%m-%dT%H%M}", fmt::gmtime(now));
  Night night{stem, selection};
  std::int64_t copy = 1;  // it only rises, so that a pruned name does not come back
  for (const Night& earlier : nights_) {
    if (earlier.name.starts_with(stem))
      copy = std::max(copy, 1 + std::abs(parse_integer(earlier.name.substr(stem.size())).value_or(1)));
  }
  for (;; ++copy) {
    if (copy > 1) night.name = fmt::format("{}-{}", stem, copy);
    if (!fs::exists(fs::symlink_status(folder_of(night)))) break;
  }
  nights_.push_back(std::move(night));
  save();
  if (fs::is_symlink(folder_ / "latest")) fs::remove(folder_ / "latest");
}

void History::resume() {
  // A regression outranks work that is left, so exit code 1 does not tell.
  const auto has_work_left = [&](const Night& night) {
    if (night.code == ExitCode::failures)
      return !parse_report(read_file(folder_of(night) / kReportFile)).run.not_run.empty();
    return night.code != ExitCode::ok;
  };
  if (nights_.empty() || !has_work_left(nights_.back()))
    throw UsageError(fmt::format("'{}' ends in no unfinished night; leave out --resume", folder_.string()));
  const fs::path folder = folder_of(nights_.back());
  const std::set<std::string> own = written_by_night(folder);
  for (const std::string& entry : entries_in(folder)) {
    if (!own.contains(entry)) foreign_.insert(entry);
  }
}

void History::finish(ExitCode code) {
  const fs::path folder = folder_of(nights_.back());
  if (holds_a_run(folder)) {
    nights_.back().code = code;
    nights_.back().is_good = is_good(nights_.back(), folder);
    Strings written = entries_in(folder);
    std::erase_if(written, [&](const std::string& entry) { return foreign_.contains(entry); });
    write_file(folder / kInventory, join(written, "\n") + "\n");
    std::error_code no_links_here;
    fs::create_directory_symlink(folder.lexically_relative(folder_), folder_ / "latest", no_links_here);
  } else {
    nights_.pop_back();
  }
  save();
}

void History::prune(std::optional<int> keep) {
  // Where no limit is on record, the history may have had any that leaves the nights before this one.
  const std::int64_t last_limit =
      fs::exists(folder_ / kLimit)
          ? parse_integer(last_line(read_file(folder_ / kLimit))).value_or(std::ssize(nights_))
          : std::ssize(nights_) - 1;
  const std::size_t limit = keep ? *keep : std::max(last_limit, kUsualLimit);
  replace_file(folder_ / kLimit, fmt::format("{}\n", limit));
  std::vector<Night> kept;
  for (std::size_t i = 0; i < nights_.size(); ++i) {
    const Night& night = nights_[i];
    if (nights_.size() - i <= limit || last_good(night.selection).value_or(Night{}).name == night.name) {
      kept.push_back(night);
    } else {
      remove_night(folder_of(night));
    }
  }
  nights_ = std::move(kept);
  save();
}

void History::accept(const Run& run) const {
  const fs::path draft = draft_of(accepted());
  fs::create_directories(draft);
  fs::create_directories(accepted());
  static_cast<void>(RunWriter(draft, run));
  fs::remove(accepted() / kReportFile);  // half of the old and half of the new would not open
  for (const char* name : {kResultsFile, kReportFile}) fs::rename(draft / name, accepted() / name);
  fs::remove(draft);
}

void History::save() const {
  std::string text = std::string(kHeading) + "\n";
  for (const auto& [name, selection, code, good] : nights_)
    text +=
        fmt::format("{}\t{}\t{}\n", name, selection, code ? std::to_string(static_cast<int>(*code)) : "-");
  replace_file(folder_ / kLedger, text);
}

}  // namespace rankdiff
