// What a run is asked to do. rankdiff.toml fills it in first, and flags then replace what they name.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "matrix/builds/build_source.h"
#include "matrix/config/command.h"

namespace rankdiff {

inline constexpr int kMostRanksAHost = 256;

// The user's code that a build loads, in this order.
struct UserCode {
  Strings preloads;
  Strings patches;  // as preloads, but each build also runs without them
  Strings cases;
  std::vector<Command> commands;

  [[nodiscard]] bool has_cases() const { return !cases.empty() || !commands.empty(); }

  // What changes the framework.
  [[nodiscard]] Strings all_preloads() const {
    Strings all = preloads;
    all.insert(all.end(), patches.begin(), patches.end());
    return all;
  }
};

struct Config {
  std::vector<BuildSource> builds;
  Strings backends;  // empty: Gloo, and NCCL where there are GPUs
  std::vector<int> worlds;
  Strings drivers;  // empty: the one that suits each build
  std::string share_gpu;
  std::string tier = "smoke";
  Strings selectors;
  Strings cases;
  UserCode code;
  Strings sources;  // to scan
  std::string baseline;
  std::string out;
  std::string history;
  std::optional<int> keep;  // nights
  std::optional<int> jobs;
  double timeout = 30;
  std::optional<std::int64_t> seed;
  bool strict = false;
  Strings fail_on;
  Strings known;  // files of known defects
  Strings waive;
  double shrink = 120;  // seconds
  double search = 0;    // seconds, after the tier
  std::string executor = "local";
  int split = 1;  // into how many Slurm tasks each backend and world size is cut
  Strings slurm_options;
  int hosts = 1;
  Requirements requirements;  // for every build, as is `env`; see `with_shared_settings`
  Variables env;

  [[nodiscard]] bool on_slurm() const { return executor == "slurm"; }
};

// Relative paths start at the file's folder. Throws UsageError, naming the file and the line.
// `check` is called after each key, so that what it throws gets the line too.
Config read_config(const fs::path& file, const std::function<void(const Config&)>& check = {});

// Names become lower case, "gloo, nccl" becomes two, as do two selectors or ids in one string, and ~ becomes
// the home folder.
void normalize(Config& config);

// The build with the config's requirements beside its own, and the config's variables under its own.
BuildSource with_shared_settings(const Config& config, BuildSource build);

// The numbers in such texts as "2,4" and "2 4". Throws UsageError, which names them as `what`.
std::vector<int> parse_worlds(const Strings& texts, const std::string& what);

// The seconds in "90s", "20m", "8h" or "1h30m". Throws UsageError.
double parse_duration(const std::string& text);

// A preload is MODULE or FILE, with or without ":FUNCTION". A file comes back with an absolute path.
std::string resolve_preload(const std::string& given, const fs::path& base);

// A preload without its ":FUNCTION".
std::string target_of_preload(const std::string& preload, const fs::path& base = {});

// Throws UsageError for a value that neither the file nor a flag may have.
void validate(const Config& config);

}  // namespace rankdiff
