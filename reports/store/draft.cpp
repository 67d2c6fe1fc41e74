#include "reports/store/draft.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <fstream>

#include "cases/model/error.h"

namespace rankdiff {

// It delegates, so that the destructor also runs if it throws.
DraftFile::DraftFile(std::filesystem::path original, const std::function<void(std::ostream&)>& write)
    : DraftFile(std::move(original)) {
  std::ofstream file(draft_of(original_));
  write(file);
  file.close();  // a network file system may refuse only now
  check_written(file, original_);
  const int descriptor = ::open(draft_of(original_).c_str(), O_RDONLY | O_CLOEXEC);
  if (::fsync(descriptor) != 0 && errno != EINVAL) file.setstate(std::ios::badbit);
  ::close(descriptor);
  check_written(file, original_);
}

DraftFile::~DraftFile() {
  std::error_code ignored;
  std::filesystem::remove(draft_of(original_), ignored);
}

void DraftFile::replace_original() { std::filesystem::rename(draft_of(original_), original_); }

void replace_file(const std::filesystem::path& path, std::string_view text) {
  DraftFile(path, [&](std::ostream& file) { file << text; }).replace_original();
}

void check_written(const std::ostream& file, const std::filesystem::path& path) {
  if (!file)
    throw RunError(fmt::format("cannot write {}: {}", path.string(), std::generic_category().message(errno)));
}

void write_text(const std::filesystem::path& path, const std::vector<std::string_view>& parts) {
  std::ofstream file(path);
  for (const std::string_view part : parts) file << part;
  file.close();
  check_written(file, path);
}

}  // namespace rankdiff
