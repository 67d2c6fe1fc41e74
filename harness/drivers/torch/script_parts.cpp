#include "harness/drivers/torch/script_parts.h"

#include <cctype>
#include <map>
#include <set>

#include "cases/model/text.h"

namespace rankdiff {

std::map<std::string, std::string> torch_script_files();

bool uses(const std::string& text, const std::string& name, std::string_view followers) {
  for (std::size_t at = text.find(name); at != std::string::npos; at = text.find(name, at + 1)) {
    const auto before = static_cast<unsigned char>(at == 0 ? ' ' : text[at - 1]);
    const bool starts = std::isalnum(before) == 0 && before != '_' && before != '.';
    if (starts && followers.find(text[at + name.size()]) != std::string_view::npos) return true;
  }
  return false;
}

std::string parts_for(const std::string& text) {
  const std::string source = torch_script_files().at("repro_parts.py");
  std::vector<std::pair<std::string, std::string>> parts;
  for (std::size_t start = source.find("\n\n\n"); start != std::string::npos;) {
    const std::size_t end = source.find("\n\n\n", start + 3);
    const std::string part = source.substr(start + 3, end == std::string::npos ? end : end - start - 2);
    parts.emplace_back(split(part.substr(part.find("def ") + 4), '(')[0], part);
    start = end;
  }
  std::set<std::string> needed = {"main", "run_rank"};
  std::string known = text;
  std::string chosen;
  for (auto part = parts.rbegin(); part != parts.rend(); ++part) {  // each uses only earlier ones
    if (!needed.contains(part->first) && !uses(known, part->first, "(")) continue;
    known += part->second;
    chosen.insert(0, part->second + "\n\n");
  }
  return chosen;
}

}  // namespace rankdiff
