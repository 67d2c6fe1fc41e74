// A history folder: nights/NAME is a run directory, `latest` a link to the newest, and nights.tsv lists them,
// oldest first. accepted/ is a run directory with the last accepted result of each case. Only what nights.tsv
// lists is a night, and only what a night wrote is ever deleted.
#pragma once

#include <ctime>
#include <optional>
#include <set>
#include <vector>

#include "cases/model/error.h"
#include "matrix/os/files.h"
#include "reports/store/run.h"

namespace rankdiff {

struct Night {
  std::string name;
  std::string selection;         // equal for nights that ask for the same cases and cells
  std::optional<ExitCode> code;  // nothing if it was killed, or is running
  bool is_good = false;          // it exited with 0, and some build gated it
};

class History {
 public:
  // Creates the folder if need be, and keeps other runs out of it. Throws UsageError if it is in use, is
  // damaged, or holds other files and no history.
  explicit History(fs::path folder);

  [[nodiscard]] const std::vector<Night>& nights() const { return nights_; }
  [[nodiscard]] fs::path folder_of(const Night& night) const { return folder_ / "nights" / night.name; }
  [[nodiscard]] fs::path site() const { return folder_ / "site"; }
  [[nodiscard]] fs::path accepted() const { return folder_ / "accepted"; }

  // The newest that a build gated and that exited with 0, of those with this selection if there are any. So a
  // quick run of a few cases does not leave the next whole night with nothing to be compared with.
  [[nodiscard]] std::optional<Night> last_good(const std::string& selection) const;

  // Lists a new night, whose folder does not exist yet. Unless a run is written there, it is forgotten.
  void begin(const std::string& selection, std::time_t now);
  // Takes up the newest night again. Throws UsageError unless it left work undone.
  void resume();
  // Records how the newest night ended, and which files it wrote.
  void finish(ExitCode code);
  // Leaves the newest `keep` nights, and the last good one of each selection. Without a number it leaves as
  // many as it last was told to, and at least 30.
  void prune(std::optional<int> keep);
  // Replaces `accepted` only once the new one is whole.
  void accept(const Run& run) const;

 private:
  void save() const;

  fs::path folder_;
  Descriptor lock_;
  std::vector<Night> nights_;
  std::set<std::string> foreign_;  // what others had put into the night that is resumed
};

}  // namespace rankdiff
