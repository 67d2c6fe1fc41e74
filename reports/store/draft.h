// Replaces a file in one step, and only once the new one is on the disk. All of these throw RunError.
#pragma once

#include <filesystem>
#include <functional>
#include <vector>

namespace rankdiff {

inline std::filesystem::path draft_of(const std::filesystem::path& file) { return file.string() + ".new"; }

class DraftFile {
 public:
  DraftFile(std::filesystem::path original, const std::function<void(std::ostream&)>& write);
  DraftFile(const DraftFile&) = delete;
  DraftFile& operator=(const DraftFile&) = delete;
  ~DraftFile();

  void replace_original();

 private:
  explicit DraftFile(std::filesystem::path original) : original_(std::move(original)) {}

  std::filesystem::path original_;
};

void replace_file(const std::filesystem::path& path, std::string_view text);

// In place, for a file that can be made again.
void write_text(const std::filesystem::path& path, const std::vector<std::string_view>& parts);

void check_written(const std::ostream& file, const std::filesystem::path& path);

}  // namespace rankdiff
