// Reads rankdiff.toml.
#include <fmt/core.h>
#include <toml++/toml.h>

#include <algorithm>

#include "cases/model/error.h"
#include "matrix/config/config.h"

namespace rankdiff {
namespace {

class Reader {
 public:
  Reader(const fs::path& file, std::function<void(const Config&)> check)
      : base_(file.parent_path()), check_(std::move(check)) {}

  [[nodiscard]] std::size_t line() const { return line_; }

  Config read(const toml::table& table) {
    Config& config = config_;
    const auto path = [&](const toml::node& node) { return located(value<std::string>(node, "a path")); };
    read_keys(
        table,
        {
            {"build", [&](const toml::node& node) { config.builds = builds(node); }},
            {"backends",
             [&](const toml::node& node) { config.backends = list<std::string>(node, "a list of names"); }},
            {"worlds", [&](const toml::node& node) { config.worlds = worlds(node); }},
            {"driver",
             [&](const toml::node& node) { config.drivers = list<std::string>(node, "a list of names"); }},
            {"share_gpu",
             [&](const toml::node& node) { config.share_gpu = value<std::string>(node, "a name"); }},
            {"tier", [&](const toml::node& node) { config.tier = value<std::string>(node, "a name"); }},
            {"select",
             [&](const toml::node& node) {
               config.selectors = list<std::string>(node, "a list of selectors");
             }},
            {"cases",
             [&](const toml::node& node) { config.cases = list<std::string>(node, "a list of case ids"); }},
            {"preload", [&](const toml::node& node) { config.code.preloads = preloads(node); }},
            {"patches", [&](const toml::node& node) { config.code.patches = preloads(node); }},
            {"user_cases", [&](const toml::node& node) { config.code.cases = preloads(node); }},
            {"command", [&](const toml::node& node) { config.code.commands = commands(node); }},
            {"sources", [&](const toml::node& node) { config.sources = sources(node); }},
            {"requirements", [&](const toml::node& node) { config.requirements = requirements(node); }},
            {"env", [&](const toml::node& node) { config.env = variables(node); }},
            {"baseline", [&](const toml::node& node) { config.baseline = path(node); }},
            {"out", [&](const toml::node& node) { config.out = path(node); }},
            {"history", [&](const toml::node& node) { config.history = path(node); }},
            {"keep", [&](const toml::node& node) { config.keep = value<int>(node, "a whole number"); }},
            {"jobs", [&](const toml::node& node) { config.jobs = value<int>(node, "a whole number"); }},
            {"timeout",
             [&](const toml::node& node) { config.timeout = value<double>(node, "a number of seconds"); }},
            {"seed",
             [&](const toml::node& node) { config.seed = value<std::int64_t>(node, "a whole number"); }},
            {"known", [&](const toml::node& node) { config.known = paths(node); }},
            {"waive", [&](const toml::node& node) { config.waive = paths(node); }},
            {"shrink",
             [&](const toml::node& node) { config.shrink = value<double>(node, "a number of seconds"); }},
            {"for",
             [&](const toml::node& node) {
               config.search = parse_duration(value<std::string>(node, "a duration such as \"20m\""));
             }},
            {"executor",
             [&](const toml::node& node) { config.executor = value<std::string>(node, "a name"); }},
            {"split", [&](const toml::node& node) { config.split = value<int>(node, "a whole number"); }},
            {"slurm_options",
             [&](const toml::node& node) {
               config.slurm_options = list<std::string>(node, "a list of sbatch's options");
             }},
            {"hosts", [&](const toml::node& node) { config.hosts = value<int>(node, "a whole number"); }},
            {"strict", [&](const toml::node& node) { config.strict = value<bool>(node, "true or false"); }},
            {"fail_on",
             [&](const toml::node& node) { config.fail_on = list<std::string>(node, "a list of names"); }},
        });
    return config;
  }

 private:
  using Handlers = std::vector<std::pair<std::string, std::function<void(const toml::node&)>>>;

  void read_keys(const toml::table& table, const Handlers& handlers) {
    Strings names;
    for (const auto& [name, handler] : handlers) names.push_back(name);
    known_keys_.insert(known_keys_.end(), names.begin(), names.end());
    for (const auto& [key, node] : table) {
      line_ = key.source().begin.line;
      key_ = key.str();
      if (!contains(names, key_))
        throw UsageError(fmt::format("unknown key '{}'; {}", key_, hint(key_, names)));
      handlers[std::ranges::find(names, key_) - names.begin()].second(node);
      normalize(config_);
      if (check_) check_(config_);
    }
  }

  [[nodiscard]] std::string located(const std::string& path) const {
    return path.empty() ? path : (base_ / with_home(path)).string();
  }

  [[nodiscard]] std::vector<int> worlds(const toml::node& node) const {
    Strings texts;
    const auto add = [&](const toml::node& item) {
      constexpr std::string_view kWanted = "a list of whole numbers";
      texts.push_back(item.is_string() ? value<std::string>(item, kWanted)
                                       : std::to_string(value<int>(item, kWanted)));
    };
    if (node.is_array()) {
      for (const toml::node& item : *node.as_array()) add(item);
    } else {
      add(node);
    }
    return parse_worlds(texts, "'worlds'");
  }

  template <typename T>
  T value(const toml::node& node, std::string_view wanted) const {
    const std::optional<T> result = node.value<T>();
    if (!result || node.is_boolean() != std::is_same_v<T, bool>)
      throw UsageError(fmt::format("'{}' must be {}", key_, wanted));
    return *result;
  }

  // A single value stands for a list of one.
  template <typename T>
  std::vector<T> list(const toml::node& node, std::string_view wanted) const {
    if (!node.is_array()) return {value<T>(node, wanted)};
    std::vector<T> values;
    for (const toml::node& element : *node.as_array()) values.push_back(value<T>(element, wanted));
    return values;
  }

  [[nodiscard]] Strings paths(const toml::node& node) const {
    Strings files = list<std::string>(node, "a list of paths");
    for (std::string& file : files) file = located(file);
    return files;
  }

  // What is no path may be the name of an installed package.
  [[nodiscard]] Strings sources(const toml::node& node) const {
    Strings found = list<std::string>(node, "a list of paths");
    for (std::string& source : found) {
      if (fs::exists(base_ / source) || source.find('/') != std::string::npos)
        source = fs::path(located(source)).lexically_normal().string();
    }
    return found;
  }

  [[nodiscard]] Strings preloads(const toml::node& node) const {
    Strings resolved = list<std::string>(node, "a list of files or modules");
    for (std::string& preload : resolved) preload = resolve_preload(preload, base_);
    return resolved;
  }

  std::vector<Command> commands(const toml::node& node) {
    if (!node.is_array_of_tables()) throw UsageError("write each command as a [[command]] table");
    std::vector<Command> found;
    for (const toml::node& table : *node.as_array()) {
      Command command{.folder = fs::absolute(base_ / ".").lexically_normal().string()};
      const auto read_run = [&](const toml::node& item) {
        Strings words = list<std::string>(item, "a string or a list of strings");
        for (std::string& word : words) {
          if (item.is_array() && (word.empty() || word.find_first_of(" \t\r\n'\"\\") != std::string::npos))
            word = shell_word(word);
        }
        command.run = join(words, " ");
      };
      read_keys(
          *table.as_table(),
          {{"name", [&](const toml::node& item) { command.name = value<std::string>(item, "a string"); }},
           {"run", read_run},
           {"world", [&](const toml::node& item) { command.world = value<int>(item, "a whole number"); }},
           {"timeout",
            [&](const toml::node& item) { command.timeout = value<double>(item, "a number of seconds"); }}});
      line_ = table.source().begin.line;
      if (std::ranges::count(found, command.name, &Command::name) > 0)
        throw UsageError(fmt::format("two commands are called '{}'", command.name));
      found.push_back(checked_command(std::move(command)));
    }
    return found;
  }

  [[nodiscard]] Requirements requirements(const toml::node& node) const {
    return parse_requirements(list<std::string>(node, "a list of requirements or of their files"), base_);
  }

  Variables variables(const toml::node& node) {
    if (!node.is_table()) throw UsageError("'env' must be a table, as in env = { NCCL_DEBUG = \"INFO\" }");
    Variables found;
    for (const auto& [key, item] : *node.as_table()) {
      line_ = key.source().begin.line;
      const std::string name(key.str());
      if (contains(known_keys_, name))
        throw UsageError(
            fmt::format("'{}' is a key of the config, but stands in 'env'; move it above that table", name));
      found[name] =
          item.is_integer() ? std::to_string(item.as_integer()->get()) : item.value_or(std::string());
      check_variable(name, found[name]);
      if (!item.is_integer() && !item.is_string())
        throw UsageError(
            fmt::format("{} in 'env' must be a string or a whole number; put it in quotes", name));
    }
    return found;
  }

  std::vector<BuildSource> builds(const toml::node& node) {
    if (!node.is_array_of_tables()) throw UsageError("write each build as a [[build]] table");
    std::vector<BuildSource> sources;
    for (const toml::node& table : *node.as_array()) {
      BuildSource& source = sources.emplace_back();
      std::string library;
      read_keys(
          *table.as_table(),
          {
              {"label", [&](const toml::node& item) { source.label = value<std::string>(item, "a string"); }},
              {"python", [&](const toml::node& item) { source.python = value<std::string>(item, "a path"); }},
              {"library", [&](const toml::node& item) { library = value<std::string>(item, "a path"); }},
              {"spec",
               [&](const toml::node& item) {
                 source.spec = parse_build_spec(value<std::string>(item, "a string"), base_);
               }},
              {"requirements", [&](const toml::node& item) { source.requirements = requirements(item); }},
              {"env", [&](const toml::node& item) { source.env = variables(item); }},
              {"gate", [&](const toml::node& item) { source.gate = value<bool>(item, "true or false"); }},
          });
      line_ = table.source().begin.line;
      if ((source.python.empty() ? 0 : 1) + (source.spec ? 1 : 0) + (library.empty() ? 0 : 1) != 1)
        throw UsageError("a [[build]] needs either 'python' or 'spec', or else 'library'");
      if (!library.empty() && !source.requirements.empty())
        throw UsageError("a [[build]] with 'library' has no Python, and so takes no 'requirements'");
      if (source.python.find('/') != std::string::npos) source.python = located(source.python);
      if (!library.empty()) source = library_at(located(library), source);
    }
    return sources;
  }

  fs::path base_;
  std::function<void(const Config&)> check_;
  Config config_;
  std::size_t line_ = 1;
  std::string key_;
  Strings known_keys_;
};

}  // namespace

Config read_config(const fs::path& file, const std::function<void(const Config&)>& check) {
  if (!fs::is_regular_file(file))
    throw UsageError(fmt::format("there is no config file '{}'", file.string()));
  const std::string text = read_file(file);
  if (text.find('\0') != std::string::npos)
    throw UsageError(
        fmt::format("{}:1: it looks like UTF-16, or is no text; save it as UTF-8", file.string()));
  Reader reader(file, check);
  try {
    return reader.read(toml::parse(text));
  } catch (const toml::parse_error& error) {
    throw UsageError(fmt::format("{}:{}: {}", file.string(), error.source().begin.line, error.description()));
  } catch (const std::runtime_error& error) {
    throw UsageError(fmt::format("{}:{}: {}", file.string(), reader.line(), error.what()));
  }
}

}  // namespace rankdiff
