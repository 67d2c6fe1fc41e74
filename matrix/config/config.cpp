#include "matrix/config/config.h"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <regex>
#include <set>
#include <sstream>

#include "cases/model/error.h"

namespace rankdiff {
namespace {

void require_among(const Strings& values, const Strings& choices, std::string_view what) {
  for (const std::string& value : values) {
    if (!contains(choices, value))
      throw UsageError(fmt::format("unknown {} '{}'; {}", what, value, hint(value, choices)));
  }
}

// An id may hold commas, as in from=S0,S1, but no white space. So white space ends one.
Strings ids_in(const Strings& texts) {
  Strings ids;
  for (const std::string& text : texts) {
    std::istringstream words(text);
    const std::size_t before = ids.size();
    for (std::string word; words >> word;) {
      if (word.ends_with(',') || word.ends_with(';')) word.pop_back();
      ids.push_back(word);
    }
    if (ids.size() == before) ids.push_back(text);  // so that an empty one is refused, and not taken for none
  }
  return ids;
}

}  // namespace

std::vector<int> parse_worlds(const Strings& texts, const std::string& what) {
  std::vector<int> sizes;
  for (const std::string& word : words_in(texts)) {
    const std::optional<std::int64_t> size = parse_integer(word);
    if (!size || static_cast<int>(*size) != *size)
      throw UsageError(fmt::format("{} must be a list of whole numbers", what));
    sizes.push_back(static_cast<int>(*size));
  }
  return sizes;
}

double parse_duration(const std::string& text) {
  static const std::regex form(
      R"(\s*(?:(\d{1,6}(?:\.\d+)?)\s*h\s*)?(?:(\d{1,6}(?:\.\d+)?)\s*m(?:in)?\s*)?(?:(\d{1,8}(?:\.\d+)?)\s*s\s*)?)",
      std::regex::icase);
  double seconds = 0;
  if (std::smatch parts; std::regex_match(text, parts, form)) {
    for (const int unit : {1, 2, 3})
      seconds = 60 * seconds + (parts[unit].matched ? std::stod(parts[unit]) : 0);
  }
  if (seconds <= 0) throw UsageError(fmt::format("'{}' is no duration such as 90s, 20m or 8h", text));
  return seconds;
}

void normalize(Config& config) {
  for (Strings* ids : {&config.selectors, &config.cases}) *ids = ids_in(*ids);
  for (Strings* names : {&config.backends, &config.drivers, &config.fail_on}) *names = words_in(*names);
  for (std::string* name : {&config.tier, &config.share_gpu, &config.executor})
    *name = lower_case(last_line(*name));
  for (std::string* path : {&config.baseline, &config.out, &config.history}) *path = with_home(*path);
  for (Strings* paths : {&config.known, &config.waive, &config.sources})
    std::ranges::transform(*paths, paths->begin(), with_home);
  for (BuildSource& build : config.builds) build.python = with_home(build.python);
}

BuildSource with_shared_settings(const Config& config, BuildSource build) {
  build.env.insert(config.env.begin(), config.env.end());
  Requirements& own = build.requirements;
  if (own.empty()) own.base = config.requirements.base;
  for (const std::string& file : config.requirements.files) add_once(own.files, file);
  own.lines.insert(own.lines.begin(), config.requirements.lines.begin(), config.requirements.lines.end());
  return build;
}

std::string target_of_preload(const std::string& preload, const fs::path& base) {
  return fs::exists(base / preload) ? preload : preload.substr(0, preload.rfind(':'));
}

std::string resolve_preload(const std::string& given, const fs::path& base) {
  std::string preload = with_home(given);
  const std::string target = target_of_preload(preload, base);
  if (target.empty()) throw UsageError(fmt::format("the preload '{}' names no file or module", preload));
  if (!target.ends_with(".py") && target.find('/') == std::string::npos) return preload;
  if (!fs::is_regular_file(base / target))
    throw UsageError(fmt::format("there is no file '{}' to preload", target));
  return fs::absolute(base / target).lexically_normal().string() + preload.substr(target.size());
}

void validate(const Config& config) {
  require_among(config.backends, {"gloo", "nccl"}, "backend");
  if (!config.share_gpu.empty())
    require_among({config.share_gpu}, {"hostid", "multi_rank"}, "way to share a GPU");
  require_among(config.fail_on, {"drift", "flaky"}, "kind of finding to fail on");
  for (const int world : config.worlds) {
    if (world < 1 || world > 4096)
      throw UsageError(fmt::format("world size {} is not between 1 and 4096", world));
  }
  if (config.jobs && (*config.jobs < 1 || *config.jobs > 1024))
    throw UsageError("jobs must be between 1 and 1024");
  if (!(config.timeout > 0 && config.timeout <= 86400))
    throw UsageError("timeout must be more than 0 and at most 86400 seconds");
  if (!(config.shrink >= 0 && config.shrink <= 86400))
    throw UsageError("shrink must be from 0 to 86400 seconds");
  if (config.keep.value_or(1) < 1) throw UsageError("keep must be at least 1 night");
  if (!config.history.empty() && !config.out.empty())
    throw UsageError("a history names its own run directories; give either history or out");
  require_among({config.executor}, {"local", "slurm"}, "executor");
  for (const std::string& option : config.slurm_options) {
    if (option.starts_with("-M") || option.starts_with("--clusters"))
      throw UsageError("to submit to another cluster, set SLURM_CLUSTERS, which squeue and scancel read too");
  }
  if (config.split < 1 || config.split > 1000) throw UsageError("split must be between 1 and 1000");
  if (config.hosts < 1 || config.hosts > 256) throw UsageError("hosts must be between 1 and 256");
  if (config.seed && *config.seed < 0) throw UsageError("seed must not be negative");
  std::set<std::string> labels;
  for (const BuildSource& build : config.builds) {
    if (build.label.empty()) continue;
    if (!is_label(build.label))
      throw UsageError(fmt::format("the label '{}' may hold only letters, digits and . _ + -", build.label));
    if (!labels.insert(build.label).second)
      throw UsageError(fmt::format("two builds have the label '{}'", build.label));
  }
}

}  // namespace rankdiff
