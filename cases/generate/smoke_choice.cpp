#include "cases/generate/smoke_choice.h"

#include <map>
#include <sstream>
#include <unordered_set>

#include "cases/model/text.h"

namespace rankdiff {

std::map<std::string, std::string> smoke_choice_files();

bool is_left_to_nightly(std::string_view case_id) {
  static const std::unordered_set<std::uint64_t> hashes = [] {
    std::istringstream text(smoke_choice_files().at("left_to_nightly.txt"));
    std::unordered_set<std::uint64_t> all;
    for (std::uint64_t hash = 0; text >> std::hex >> hash;) all.insert(hash);
    return all;
  }();
  constexpr std::uint64_t kStoredBits = 0xffffffffff;
  return hashes.contains(stable_hash(case_id) & kStoredBits);
}

}  // namespace rankdiff
