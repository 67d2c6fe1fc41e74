#include "matrix/builds/build_spec.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <fstream>

#include "cases/model/error.h"
#include "cases/model/version.h"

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

// The value of an option such as --index-url. What is no path may be a URL that lacks its scheme.
std::string source_of(const std::string& word, const fs::path& base, SecretUrls& urls) {
  const bool is_path =
      !is_url(word) && (fs::exists(whole_path(word, base)) || word.find_first_of("/.~") == 0 ||
                        word.find_first_of(".:@?") == std::string::npos);
  return is_path ? whole_path(word, base) : urls.hide(word);
}

// A wheel comes back with its absolute path, and a URL in its printable form.
std::string requirement_of(const std::string& word, const fs::path& base, SecretUrls& urls) {
  if (is_url(word)) return urls.hide(word);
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
    if (i > 0 && is_url(words[i - 1]) && mentions(word, "@*/") && !is_url(word) && !is_wheel(word))
      throw UsageError("a URL may hold no space; write it as %20");
    if (word.starts_with('-')) {
      if (conda) throw UsageError("a conda build takes no options");
      if (!contains(sources, word) && !contains(flags, word)) {
        throw UsageError(fmt::format("unknown option '{}'; use {} or {}", with_printable_urls(word),
                                     join(sources, ", "), join(flags, ", ")));
      }
      spec.options.push_back(word);
      if (contains(flags, word)) continue;
      if (++i == words.size()) throw UsageError(word + " needs a value");
      spec.options.push_back(source_of(words[i], base, spec.urls));
    } else if (is_misspelt(word)) {
      throw UsageError(
          fmt::format("in '{}', only latest or nightly may follow a package's name and @", word));
    } else if (word.starts_with("pip:")) {
      if (word.size() == 4 || word[4] == '-')
        throw UsageError("pip: must be followed by a requirement, as in pip:torchao==0.18.0");
      (conda ? spec.wheels : spec.packages).push_back(requirement_of(word.substr(4), base, spec.urls));
    } else if (word.starts_with("python=")) {
      spec.python = word.substr(word.find_last_of('=') + 1);
    } else if (!is_wheel(word) && std::isalpha(static_cast<unsigned char>(word[0])) == 0) {
      throw UsageError(fmt::format("'{}' is neither a requirement such as torch==2.13.0 nor a wheel",
                                   with_printable_urls(word)));
    } else {
      spec.packages.push_back(requirement_of(word, base, spec.urls));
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
  return std::string(conda ? kConda : "") + join(words, " ");
}

std::string BuildSpec::folder_name() const {
  std::string contents;
  for (const Strings* requirements : {&packages, &wheels}) {
    for (const std::string& package : *requirements) {
      if (is_wheel(package)) contents += std::to_string(content_hash(package));
    }
  }
  std::string name = conda ? "conda-" : "";
  for (const char letter : fs::path(packages.at(0)).filename().string().substr(0, 40)) {
    const bool plain = std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '.';
    if (plain || !name.ends_with('-')) name += plain ? letter : '-';
  }
  return fmt::format("{}{}-{:08x}", name, gpu ? "-gpu" : "", urls.fingerprint(text(), contents));
}

bool BuildSpec::names(const std::string& package) const {
  const auto normal = [](std::string name) {
    std::ranges::replace(name, '_', '-');
    return lower_case(std::move(name));
  };
  return std::ranges::any_of(packages, [&](const std::string& requirement) {
    return normal(split(package_of(requirement), '[')[0]) == normal(package);
  });
}

std::string BuildSpec::run_or_throw(const Strings& command, const std::string& who,
                                    std::size_t most_output) const {
  Finished finished = urls.run_installer(command, most_output);
  if (!finished.succeeded) throw RunError(who + " says: " + finished.output);
  return std::move(finished.output);
}

BuildSpec parse_build_spec(const std::string& text, const fs::path& base) {
  try {
    const bool conda = text.starts_with(kConda);
    return parse_words(words_of(conda ? text.substr(kConda.size()) : text, base), conda, base);
  } catch (const UsageError& error) {
    // It is not known where a URL in it ends, so it is quoted only as far as one may begin.
    const std::size_t url = std::min({text.find("://"), text.find("-url"), text.find("--find-links")});
    throw UsageError(fmt::format("bad build '{}{}': {}", text.substr(0, url),
                                 url == std::string::npos ? "" : "...", error.what()));
  }
}

std::string package_of(const std::string& requirement) {
  return requirement.substr(0, requirement.find_first_of("=<>!~@"));
}

std::string minor_release_of(std::string_view version) {
  const Release release = release_of(version);
  return fmt::format("{}.{}", release[0], release[1]);
}

}  // namespace rankdiff
