// Any part of a URL but its scheme and host may be a password or a token. So a build's spec holds only the
// printable form of each URL. The whole one is kept here, where only the code that starts an installer reads
// it.
#pragma once

#include <map>
#include <string>

#include "matrix/os/process.h"

namespace rankdiff {

// The text with each URL in its printable form: "https://host/...", or "https://host/.../NAME.whl" for a
// wheel.
std::string with_printable_urls(std::string_view text);

class SecretUrls {
 public:
  // Keeps the word, and returns the printable word that stands for it. A word that is no well-formed URL is
  // hidden whole.
  std::string hide(const std::string& word);

  // Runs an installer with the whole URLs in place of the words that stand for them. The output of a failure
  // comes back as one line that may be printed. The output of a success must never be printed.
  [[nodiscard]] Finished run_installer(const Strings& command, std::size_t most_output = 1 << 20) const;

  // A hash of `words` and `suffix` that tells indexes apart, and does not change with the user or the
  // password.
  [[nodiscard]] std::uint32_t fingerprint(const std::string& words, const std::string& suffix) const;

  // Writes a file for an installer to read, with the whole URLs. Its folder must be private.
  void write_requirements(const fs::path& file, const Strings& requirements) const;

  [[nodiscard]] bool stands_for_url(const std::string& word) const { return whole_.contains(word); }

 private:
  [[nodiscard]] Strings revealed(Strings words) const;
  [[nodiscard]] std::string quotable(const std::string& output) const;

  std::map<std::string, std::string> whole_;  // by printable word
};

}  // namespace rankdiff
