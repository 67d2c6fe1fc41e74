// Files and folders that clean up after themselves.
#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <utility>

namespace rankdiff {

namespace fs = std::filesystem;

class Descriptor {
 public:
  // Takes the result of a call that opens a file. Throws RunError, naming `what`, if that failed.
  Descriptor(int number, const std::string& what);
  Descriptor(Descriptor&& other) noexcept : number_(other.release()) {}
  Descriptor& operator=(Descriptor&&) = delete;
  ~Descriptor();

  [[nodiscard]] int get() const { return number_; }
  int release() { return std::exchange(number_, -1); }

 private:
  int number_;
};

// It is removed even if this process is killed.
class TemporaryFolder {
 public:
  explicit TemporaryFolder(const fs::path& parent = {});  // by default, under $TMPDIR
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  [[nodiscard]] const fs::path& path() const { return path_; }

 private:
  class Janitor;

  fs::path path_;
  std::unique_ptr<Janitor> janitor_;
};

// A nameless file for a child's output. Unlike a pipe, it never makes the child wait.
class Log {
 public:
  Log();

  [[nodiscard]] int descriptor() const { return file_.get(); }
  [[nodiscard]] std::size_t size() const;
  [[nodiscard]] std::string tail(std::size_t most_bytes) const;
  void clear() const;

 private:
  Descriptor file_;
};

// Holds the folder until it is closed. Throws UsageError with `refusal` if another process holds it.
Descriptor lock_folder(const fs::path& folder, const std::string& refusal);

// "~" or "~/..." as a shell would expand it. Any other path stays as it is.
std::string with_home(const std::string& path);

// Both throw RunError.
std::string read_file(const fs::path& path);
void write_file(const fs::path& path, const std::string& text);

}  // namespace rankdiff
