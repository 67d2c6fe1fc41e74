#include "matrix/builds/build_spec.h"

#include <fmt/core.h>

#include <cctype>
#include <fstream>

#include "cases/model/error.h"
#include "matrix/os/process.h"

namespace rankdiff {
namespace {

constexpr std::string_view kConda = "conda:";

bool is_url(std::string_view word) { return word.find("://") != std::string_view::npos; }
bool is_wheel(std::string_view word) { return word.ends_with(".whl") && !is_url(word); }

// "torch@newest", "torch==2.13@latest". Any other @ belongs to a path or a URL.
bool is_misspelt(const std::string& word) {
  const Strings parts = split(word, '@');
  if (parts.size() < 2 || mentions(word, "/") || is_wheel(word)) return false;
  return parts.size() > 2 || package_of(parts[0]) != parts[0] || !contains({"latest", "nightly"}, parts[1]);
}

std::uint64_t content_hash(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  std::string block(std::size_t{1} << 20, '\0');
  std::uint64_t hash = 0;
  while (file.read(block.data(), std::ssize(block)).gcount() > 0) {
    hash = hash * 31 + stable_hash(std::string_view(block).substr(0, file.gcount()));
  }
  return hash;
}

Strings words_of(const std::string& text, const fs::path& base) {
  if (is_wheel(text) && fs::exists(base / with_home(text))) return {text};  // its path may hold spaces
  Strings words;
  for (const std::string& word : split(text, ' ')) {
    const std::size_t equals = word.starts_with("--") ? word.find('=') : std::string::npos;
    if (!word.empty()) words.push_back(word.substr(0, equals));
    if (equals != std::string::npos) words.push_back(word.substr(equals + 1));
  }
  return words;
}

std::string whole_path(const std::string& path, const fs::path& base) {
  return fs::absolute(base / with_home(path)).lexically_normal().string();
}

// A wheel comes back with its absolute path.
std::string requirement_of(const std::string& word, const fs::path& base) {
  if (!is_wheel(word)) return word;
  if (!fs::is_regular_file(whole_path(word, base)))
    throw UsageError(fmt::format("there is no wheel '{}'", word));
  return whole_path(word, base);
}

BuildSpec parse_words(const Strings& words, bool conda, const fs::path& base) {
  const Strings sources = {"--index-url", "--extra-index-url", "--find-links"};
  const Strings flags = {"--pre", "--no-index"};
  BuildSpec spec{.conda = conda};
  for (std::size_t i = 0; i < words.size(); ++i) {
    const std::string& word = words[i];
    if (word.starts_with('-')) {
      if (conda) throw UsageError("a conda build takes no options");
      if (!contains(sources, word) && !contains(flags, word)) {
        throw UsageError(
            fmt::format("unknown option '{}'; use {} or {}", word, join(sources, ", "), join(flags, ", ")));
      }
      spec.options.push_back(word);
      if (contains(flags, word)) continue;
      if (++i == words.size()) throw UsageError(word + " needs a value");
      spec.options.push_back(is_url(words[i]) ? words[i] : whole_path(words[i], base));
    } else if (is_misspelt(word)) {
      throw UsageError(
          fmt::format("in '{}', only latest or nightly may follow a package's name and @", word));
    } else if (word.starts_with("pip:")) {
      if (word.size() == 4 || word[4] == '-')
        throw UsageError("pip: must be followed by a requirement, as in pip:torchao==0.18.0");
      (conda ? spec.wheels : spec.packages).push_back(requirement_of(word.substr(4), base));
    } else if (word.starts_with("python=")) {
      spec.python = word.substr(word.find_last_of('=') + 1);
    } else if (!is_wheel(word) && std::isalpha(static_cast<unsigned char>(word[0])) == 0) {
      throw UsageError(fmt::format("'{}' is neither a requirement such as torch==2.13.0 nor a wheel", word));
    } else {
      spec.packages.push_back(requirement_of(word, base));
    }
  }
  if (spec.packages.empty()) throw UsageError("it names no package");
  return spec;
}

}  // namespace

std::string BuildSpec::text() const {
  Strings words = packages;
  for (const std::string& wheel : wheels) words.push_back("pip:" + wheel);
  if (!python.empty()) words.push_back("python==" + python);
  words.insert(words.end(), options.begin(), options.end());
  return std::string(conda ? kConda : "") + without_credentials(join(words, " "));
}

std::string BuildSpec::folder_name() const {
  std::string identity = text();
  for (const Strings* requirements : {&packages, &wheels}) {
    for (const std::string& package : *requirements) {
      if (is_wheel(package)) identity += std::to_string(content_hash(package));
    }
  }
  std::string name = conda ? "conda-" : "";
  for (const char letter : fs::path(packages.at(0)).filename().string().substr(0, 40)) {
    const bool plain = std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '.';
    if (plain || !name.ends_with('-')) name += plain ? letter : '-';
  }
  return fmt::format("{}{}-{:08x}", name, gpu ? "-gpu" : "", stable_hash(identity) >> 32);
}

BuildSpec parse_build_spec(const std::string& text, const fs::path& base) {
  try {
    const bool conda = text.starts_with(kConda);
    return parse_words(words_of(conda ? text.substr(kConda.size()) : text, base), conda, base);
  } catch (const UsageError& error) {
    throw UsageError(fmt::format("bad build '{}': {}", without_credentials(text), error.what()));
  }
}

std::string package_of(const std::string& requirement) {
  return requirement.substr(0, requirement.find_first_of("=<>!~@"));
}

}  // namespace rankdiff
