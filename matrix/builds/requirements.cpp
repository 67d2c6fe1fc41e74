#include "matrix/builds/requirements.h"

#include <fmt/core.h>

#include <algorithm>
#include <sstream>

#include "cases/model/error.h"

namespace rankdiff {
namespace {

bool describes_a_project(const fs::path& file) {
  return contains({"pyproject.toml", "setup.cfg", "setup.py"}, file.filename().string());
}

bool is_archive(const fs::path& file) { return contains({".whl", ".gz", ".zip"}, file.extension().string()); }

bool has_suffix_of_a_list(const fs::path& file) {
  return contains({".txt", ".in"}, file.extension().string());
}

std::string without_comment(const std::string& line) {
  const std::string text = " " + line;
  return last_line(text.substr(0, std::min(text.find(" #"), text.find("\t#"))));
}

// The option and its value, for each of "-r x", "-rx", "--requirement=x" and "-r 'x'". Any other line is a
// value.
std::pair<std::string, std::string> option_in(const std::string& line) {
  if (!line.starts_with('-')) return {"", line};
  const std::size_t end = std::min(line.starts_with("--") ? line.find_first_of(" \t=") : 2, line.size());
  std::string value = last_line(line.substr(std::min(line.find_first_not_of(" \t=", end), line.size())));
  if (value.size() > 1 && (value[0] == '"' || value[0] == '\'') && value.back() == value[0])
    value = value.substr(1, value.size() - 2);
  return {line.substr(0, end), value};
}

void add_entry(const std::string& line, Requirements& requirements) {
  const auto [option, value] = option_in(line);
  const fs::path path = (requirements.base / with_home(value)).lexically_normal();
  std::error_code no_path;
  const bool is_file = fs::is_regular_file(path, no_path);
  // A bare word is a package even if a script has the same name.
  const bool is_list = option.empty() ? has_suffix_of_a_list(path) || describes_a_project(path) ||
                                            (is_file && !is_archive(path) && mentions(value, "."))
                                      : contains({"-r", "--requirement"}, option);
  const bool is_constraint = contains({"-c", "--constraint"}, option);
  const bool names_a_path = is_list || is_constraint || contains({"-f", "--find-links"}, option);
  if (!names_a_path || mentions(value, "://")) {
    requirements.lines.push_back(line);
  } else if (is_list || is_constraint ? !is_file : !fs::exists(path, no_path)) {
    throw UsageError(fmt::format("'requirements' names '{}', and there is no such {}", one_line(value),
                                 is_list || is_constraint ? "file" : "folder"));
  } else if (is_list) {
    add_once(requirements.files, path.string());
  } else {  // uv will read the line from a file in another folder
    requirements.lines.push_back(option + " " + shell_word(path.string()));
  }
}

// PowerShell saves UTF-16, whose ASCII is left when the zeros are gone.
Strings lines_without_comments(std::string text) {
  std::erase(text, '\0');
  for (const std::string_view mark : {"\xef\xbb\xbf", "\xff\xfe", "\xfe\xff"}) {
    if (text.starts_with(mark)) text.erase(0, mark.size());
  }
  std::ranges::replace(text, '\r', '\n');
  Strings lines = split(text, '\n');
  std::ranges::transform(lines, lines.begin(), without_comment);
  std::erase(lines, "");
  return lines;
}

class FileWalk {
 public:
  explicit FileWalk(fs::path base) : base_(std::move(base)) {}

  std::map<fs::path, std::string> files;

  void visit(const fs::path& path) {
    std::error_code absent;
    const fs::path real = fs::canonical(path, absent);
    if (absent || files.contains(real)) return;
    if (fs::is_directory(real)) {
      for (const char* name : {"pyproject.toml", "setup.cfg", "setup.py"}) visit(real / name);
    } else if (fs::is_regular_file(real)) {
      const std::string& text = files[real] = read_file(real);
      if (is_archive(real)) return;
      for (const std::string& line : lines_without_comments(text)) {
        if (describes_a_project(real)) {
          follow_lists_in(line, path.parent_path());
        } else {
          follow(line, path.parent_path());
        }
      }
    }
  }

  // -r and -c start at the file's folder, and a package's path at the base.
  void follow(const std::string& line, const fs::path& folder) {
    std::string value = option_in(line).second;
    if (const std::size_t at = value.find("file:"); at != std::string::npos) value.erase(0, at + 5);
    value = last_line(value.substr(0, value.find_first_of("[;")));
    if (value.empty()) return;
    for (const fs::path& start : {folder, base_}) visit(start / with_home(value));
  }

 private:
  // A project may take its dependencies from a file.
  void follow_lists_in(std::string line, const fs::path& folder) {
    std::ranges::replace_if(
        line, [](char letter) { return letter == '"' || letter == '\'' || letter == ','; }, ' ');
    for (const std::string& word : split(line, ' ')) {
      if (has_suffix_of_a_list(word)) visit(folder / word);
    }
  }

  fs::path base_;
};

}  // namespace

Requirements parse_requirements(const Strings& entries, const fs::path& base) {
  Requirements requirements{.base = fs::absolute(base / ".").lexically_normal()};
  for (const std::string& entry : entries) {
    const Strings lines = lines_without_comments(entry);
    if (last_line(entry).empty()) throw UsageError("an entry of 'requirements' is empty");
    for (const std::string& line : lines) add_entry(line, requirements);
  }
  return requirements;
}

std::map<fs::path, std::string> files_behind(const Requirements& requirements) {
  FileWalk walk(requirements.base);
  for (const std::string& file : requirements.files) walk.visit(file);
  for (const std::string& line : requirements.lines) walk.follow(line, requirements.base);
  return std::move(walk.files);
}

Strings words_of_requirements(const Requirements& requirements,
                              const std::map<fs::path, std::string>& files) {
  std::string all = join(requirements.lines, "\n");
  for (const auto& [file, text] : files) {
    if (!is_archive(file) && !describes_a_project(file))
      all += "\n" + join(lines_without_comments(text), "\n");
  }
  Strings words;
  std::istringstream stream(all);
  for (std::string word; stream >> word;) words.push_back(word);
  return words;
}

}  // namespace rankdiff
