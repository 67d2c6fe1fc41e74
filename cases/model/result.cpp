#include "cases/model/result.h"

#include <algorithm>
#include <cctype>

namespace rankdiff {
namespace {

// A message often names the type of the case in hand, as torch.bfloat16 or as BFloat16.
bool names_a_type(std::string word) {
  static const Strings stems = {"float",  "bfloat", "int",  "uint",  "complex", "bool",
                                "double", "half",   "long", "short", "char",    "byte"};
  std::ranges::transform(word, word.begin(), [](unsigned char letter) { return std::tolower(letter); });
  const std::size_t start = word.find_first_not_of("'\"", word.find_last_of(".:", word.size() - 2) + 1);
  word = word.substr(std::min(start, word.size()));
  return contains(stems, word.substr(0, word.find_first_of("0123456789'\",.")));
}

}  // namespace

std::optional<Status> status_named(std::string_view name) {
  const auto* found = std::find(kStatusNames.begin(), kStatusNames.end(), name);
  if (found == kStatusNames.end()) return std::nullopt;
  return static_cast<Status>(found - kStatusNames.begin());
}

std::string family_of(const Result& result) {
  Strings words = split(result.symptom, ' ');
  if (result.status == Status::mismatch) words.resize(1);
  std::ranges::replace_if(words, names_a_type, "TYPE");
  return std::string(name_of(result.status)) + ": " + join(words, " ");
}

std::string first_change(const Result& before, const Result& after) {
  const auto [old, now] = std::ranges::mismatch(before.returned, after.returned);
  if (old == before.returned.end() || now == after.returned.end())
    return before.returned.size() == after.returned.size() ? "one of its later values differs"
                                                           : "it returns another number of values";
  const Strings was = split(*old, '\t');
  const Strings is = split(*now, '\t');
  return was[0] == is[0] ? was[0] + " was " + was.back() + ", and is " + is.back()
                         : "it returns " + is[0] + " in place of " + was[0];
}

bool has_telling_model(const Result& result) {
  return !result.model.empty() && !result.model.starts_with("elements");
}

bool is_another_mistake(const Result& explained, const Result& other) {
  // Between suites, a wrong label in one call is just what gives wrong values in another.
  return split(explained.case_id, '/')[0] == split(other.case_id, '/')[0] && has_telling_model(explained) &&
         explained.symptom.starts_with("wrong values") && other.symptom.starts_with("wrong placements");
}

}  // namespace rankdiff
