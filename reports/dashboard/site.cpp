#include "reports/dashboard/site.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <set>

#include "reports/dashboard/page.h"
#include "reports/dashboard/trend.h"
#include "reports/store/draft.h"
#include "reports/store/store.h"
#include "reports/writers/badge.h"

namespace rankdiff {
namespace {

namespace fs = std::filesystem;

constexpr const char* kDraft = ".rankdiff-draft";
constexpr const char* kTrend = "trend.json";
constexpr std::string_view kSignature = R"({"site":"rankdiff",)";

bool may_write_in(const fs::path& out) {
  if (!fs::exists(out)) return true;
  if (!fs::is_directory(out)) return false;
  std::string start(kSignature.size(), ' ');
  std::ifstream(out / kTrend).read(start.data(), std::ssize(start));
  return start == kSignature ||
         std::ranges::all_of(fs::directory_iterator(out), [](const fs::directory_entry& entry) {
           return entry.path().filename() == kDraft;
         });
}

// What rankdiff wrote under a site's data/, as paths from the site.
std::vector<fs::path> files_of_nights(const fs::path& site) {
  std::vector<fs::path> files;
  std::error_code absent;
  for (const fs::directory_entry& night : fs::directory_iterator(site / "data", absent)) {
    for (const std::string& name : files_of_night(night.path()))
      files.push_back("data" / night.path().filename() / name);
  }
  return files;
}

// The next site, which takes the place of the last only once it is whole.
class Draft {
 public:
  explicit Draft(fs::path out) : out_(std::move(out)), is_new_(fs::create_directories(out_)) {
    lock_ = ::open(out_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    ::flock(lock_, LOCK_EX);  // two writers take turns, where the file system has locks
  }
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;
  ~Draft() {
    std::error_code ignored;
    fs::remove_all(path(), ignored);
    if (is_new_) fs::remove(out_, ignored);  // only if it is still empty
    ::close(lock_);
  }

  [[nodiscard]] fs::path path() const { return out_ / kDraft; }

  // A night's run.js is there before its other files and after them, so that what an interrupted writer
  // leaves is still known as ours.
  void publish() const {
    const std::vector<fs::path> earlier = files_of_nights(out_);
    const std::vector<fs::path> next = files_of_nights(path());
    for (const fs::path& file : next) {
      if (std::ranges::count(earlier, file) == 0 && fs::exists(fs::symlink_status(out_ / file)))
        throw UsageError(
            fmt::format("rankdiff did not write '{}', and needs its name; move it", (out_ / file).string()));
    }
    fs::rename(path() / kTrend, out_ / kTrend);  // first, since it marks the folder as a site
    std::error_code not_empty;
    for (auto file = earlier.rbegin(); file != earlier.rend(); ++file) {
      if (std::ranges::count(next, *file) > 0) continue;
      fs::remove(out_ / *file);
      fs::remove(out_ / file->parent_path(), not_empty);
    }
    for (const fs::path& file : next) {
      fs::create_directories(out_ / file.parent_path());
      fs::rename(path() / file, out_ / file);
    }
    for (const char* name : {"badge.svg", "index.html"}) fs::rename(path() / name, out_ / name);
  }

 private:
  fs::path out_;
  bool is_new_;
  int lock_ = -1;
};

std::string name_of_night(const fs::path& run) {
  const fs::path whole = fs::absolute(run).lexically_normal();
  return (whole.has_filename() ? whole : whole.parent_path()).filename().string();
}

// Safe as a folder and in an address. Some hosts hide names that begin with a dot or an underscore.
std::string id_of_night(const std::string& name) {
  std::string id = name.substr(0, 80);
  std::ranges::replace_if(
      id, [](unsigned char letter) { return std::isalnum(letter) == 0 && letter != '.'; }, '-');
  return id.empty() || id[0] == '.' ? "run" + id : id;
}

}  // namespace

void write_site(const std::vector<fs::path>& runs, const fs::path& out) {
  if (out.empty() || !may_write_in(out)) {
    throw UsageError(fmt::format(
        "'{}' is neither a new or empty folder nor an earlier site; choose another --out", out.string()));
  }
  if (runs.empty()) throw UsageError("name at least one run directory");
  try {
    const Draft draft(out);
    fs::remove_all(draft.path());
    Trend trend;
    std::set<std::string> ids;
    for (const fs::path& folder : runs) {
      const std::string stem = name_of_night(folder);
      std::string suffix;
      for (int copy = 2; !ids.insert(id_of_night(stem) + suffix).second; ++copy)
        suffix = fmt::format("-{}", copy);
      const std::string id = id_of_night(stem) + suffix;
      const Run run = load_run(folder);
      write_night(run, folder, draft.path() / "data" / id);
      trend.add(stem + suffix, id, run);
    }
    write_site_page(trend.json(), draft.path());
    write_text(draft.path() / "badge.svg", {badge_of(trend.last_verdict())});
    write_text(draft.path() / kTrend, {trend.json()});
    draft.publish();
  } catch (const fs::filesystem_error& error) {
    throw RunError(fmt::format("cannot write {}: {}", error.path1().string(), error.code().message()));
  }
}

}  // namespace rankdiff
