#include "matrix/builds/secret_urls.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <functional>

namespace rankdiff {
namespace {

constexpr std::string_view kAfterScheme = "://";
constexpr std::string_view kHidden = "...";

bool is_letter_or_digit(unsigned char letter) { return std::isalnum(letter) != 0; }

bool is_plain(std::string_view text, std::string_view also) {
  return std::ranges::all_of(text, [&](char letter) {
    return is_letter_or_digit(letter) || also.find(letter) != std::string_view::npos;
  });
}

// "user:password@" "host:port" "/path?query"
struct UrlParts {
  std::string scheme, host, rest;  // the scheme has its "://", and whatever stood before it
};

UrlParts parts_of(const std::string& url) {
  const std::size_t start = url.find(kAfterScheme) + kAfterScheme.size();
  const std::size_t end = std::min(url.find_first_of("/?#", start), url.size());
  const std::string authority = url.substr(start, end - start);
  return {url.substr(0, start), authority.substr(authority.rfind('@') + 1), url.substr(end)};
}

std::string printable_url(const std::string& url) {
  const auto [scheme, host, rest] = parts_of(url);
  // A password with a slash, a ? or a # looks like a host until its @ comes.
  const Strings address = split(host, ':');
  const bool is_host = is_plain(address[0], ".-_") && !mentions(rest, "@") &&
                       (address.size() == 1 || (address.size() == 2 && parse_integer(address[1])));
  if (!is_host) return scheme + std::string(kHidden);
  if (rest.size() < 2) return scheme + host + rest;
  const std::string file = split(rest.substr(0, rest.find_first_of("?#")), '/').back();
  const bool is_wheel = file.ends_with(".whl") && is_plain(file, ".-_+%");
  return fmt::format("{}{}{}{}{}", scheme, host, host.empty() ? "" : "/", kHidden,
                     is_wheel ? "/" + file : "");
}

Strings runs_of_letters_and_digits(std::string text) {
  std::ranges::replace_if(text, std::not_fn(is_letter_or_digit), ' ');
  Strings runs = split(text, ' ');
  std::erase(runs, "");
  return runs;
}

}  // namespace

std::string with_printable_urls(std::string_view text) {
  Strings words = split(text, ' ');
  for (std::string& word : words) {
    if (!mentions(word, kAfterScheme)) continue;
    const std::size_t end = word.find_last_not_of("'\"`),:;") + 1;
    word = printable_url(word.substr(0, end)) + word.substr(end);
  }
  return join(words, " ");
}

std::string SecretUrls::hide(const std::string& word) {
  const std::string stem = mentions(word, kAfterScheme) ? printable_url(word) : std::string(kHidden);
  std::string printable = stem;
  for (int copy = 2; whole_.try_emplace(printable, word).first->second != word; ++copy)
    printable = fmt::format("{}#{}", stem, copy);
  return printable;
}

Strings SecretUrls::revealed(Strings words) const {
  for (std::string& word : words) {
    if (stands_for_url(word)) word = whole_.at(word);
  }
  return words;
}

// An installer may spell a URL in pieces, as a path, or as the server echoes it. So where the spec has URLs,
// a word is quoted only if it is no part of a path and shares nothing with what they hide.
std::string SecretUrls::quotable(const std::string& output) const {
  Strings secrets;
  for (const auto& [printable, whole] : whole_) {
    for (const std::string& run : runs_of_letters_and_digits(whole)) {
      if (!contains(runs_of_letters_and_digits(printable), run)) secrets.push_back(run);
    }
  }
  const auto shows_a_secret = [&](const std::string& word) {
    return word.find_first_of("/@?%") != std::string::npos ||
           std::ranges::any_of(secrets, [&](const std::string& secret) {
             return secret.size() > 3 ? mentions(word, secret)
                                      : runs_of_letters_and_digits(word) == Strings{secret};
           });
  };
  Strings lines = split(output, '\n');
  for (std::string& line : lines) {
    Strings words = split(line, ' ');
    for (std::string& word : words) {
      if (mentions(word, kAfterScheme)) {
        word = with_printable_urls(word);  // also those of the installer's own settings
      } else if (!secrets.empty() && shows_a_secret(word)) {
        word = kHidden;
      }
    }
    line = join(words, " ");
  }
  return gist_of(join(lines, "\n"));
}

Finished SecretUrls::run_installer(const Strings& command, std::size_t most_output) const {
  // An installer runs the build's interpreter, which may be the user's own.
  Finished finished =
      run_to_end(revealed(command), most_output, {{"UV_NO_WRAP", "1"}, {"PYTHONDONTWRITEBYTECODE", "1"}});
  if (!finished.succeeded) finished.output = quotable(finished.output);
  return finished;
}

void SecretUrls::write_requirements(const fs::path& file, const Strings& requirements) const {
  write_file(file, join(revealed(requirements), "\n"));
}

std::uint32_t SecretUrls::fingerprint(const std::string& words, const std::string& suffix) const {
  Strings whole = split(words, ' ');
  for (std::string& word : whole) {
    for (const auto& [printable, url] : whole_) {  // it may follow "pip:" or "conda:"
      if (word != printable && !word.ends_with(":" + printable)) continue;
      word.replace(word.size() - printable.size(), printable.size(), url);
      break;
    }
    if (!mentions(word, kAfterScheme)) continue;
    const UrlParts parts = parts_of(word);
    word = parts.scheme + parts.host + parts.rest;
  }
  return stable_hash(join(whole, " ") + suffix) >> 32;
}

}  // namespace rankdiff
