#include "matrix/os/files.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <sstream>

#include "cases/model/error.h"
#include "matrix/os/process.h"

namespace rankdiff {
namespace {

RunError failure(const std::string& what) {
  return RunError{fmt::format("cannot {}: {}", what, std::generic_category().message(errno))};
}

std::string temporary_name() {
  std::error_code error;
  const fs::path folder = fs::temp_directory_path(error);
  if (error) throw RunError("there is no folder for temporary files; point TMPDIR at one");
  return (fs::absolute(folder) / "rankdiff-XXXXXX").string();
}

Descriptor nameless_file() {
  std::string name = temporary_name();
  Descriptor file(::mkostemp(name.data(), O_APPEND | O_CLOEXEC), "create " + name);
  ::unlink(name.c_str());
  return file;
}

}  // namespace

Descriptor::Descriptor(int number, const std::string& what) : number_(number) {
  if (number < 0) throw failure(what);
}

Descriptor::~Descriptor() {
  if (number_ >= 0) ::close(number_);
}

// A shell that removes the folder once its input ends, which is when this process does.
class TemporaryFolder::Janitor {
 public:
  explicit Janitor(const fs::path& folder) : Janitor(folder, new_pipe()) {}

 private:
  static std::array<int, 2> new_pipe() {
    std::array<int, 2> ends{};
    if (::pipe2(ends.data(), O_CLOEXEC) != 0) throw failure("open a pipe");
    return ends;
  }

  Janitor(const fs::path& folder, const std::array<int, 2>& ends)
      : lifeline_(ends[1], "open a pipe"),
        shell_({"/bin/sh", "-c", R"(read -r _; command -p rm -rf -- "$0")", folder},
               Descriptor(ends[0], "open a pipe").get(),
               Descriptor(::open("/dev/null", O_WRONLY | O_CLOEXEC), "open /dev/null").get()) {}

  Descriptor lifeline_;
  Child shell_;
};

TemporaryFolder::TemporaryFolder(const fs::path& parent) {
  std::string name = parent.empty() ? temporary_name() : (parent / ".rankdiff-XXXXXX").string();
  if (::mkdtemp(name.data()) == nullptr) throw failure("create " + name);
  path_ = name;
  janitor_ = std::make_unique<Janitor>(path_);
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

Log::Log() : file_(nameless_file()) {}

std::size_t Log::size() const { return std::max<off_t>(::lseek(file_.get(), 0, SEEK_END), 0); }

std::string Log::tail(std::size_t most_bytes) const {
  const std::size_t end = size();
  std::string text(std::min(most_bytes, end), '\0');
  text.resize(std::max<ssize_t>(
      ::pread(file_.get(), text.data(), text.size(), static_cast<off_t>(end - text.size())), 0));
  return text;
}

void Log::clear() const {
  if (::ftruncate(file_.get(), 0) != 0) throw failure("clear a log");
}

Descriptor lock_folder(const fs::path& folder, const std::string& refusal) {
  Descriptor lock(::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC), "open " + folder.string());
  if (::flock(lock.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) throw UsageError(refusal);
  return lock;
}

std::string read_file(const fs::path& path) {
  const std::ifstream file(path, std::ios::binary);
  if (!file) throw failure("read " + path.string());
  std::ostringstream text;
  text << file.rdbuf();
  return text.str();
}

void write_file(const fs::path& path, const std::string& text) {
  std::ofstream file(path, std::ios::binary);
  if (!(file << text << std::flush)) throw failure("write " + path.string());
}

std::string with_home(const std::string& path) {
  const char* home = std::getenv("HOME");
  return home != nullptr && (path == "~" || path.starts_with("~/")) ? home + path.substr(1) : path;
}

}  // namespace rankdiff
