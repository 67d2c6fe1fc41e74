#include "cases/model/likeness.h"

#include <algorithm>

#include "cases/model/case_id.h"

namespace rankdiff {
namespace {

// A message often names the type of the case in hand, as torch.bfloat16 or as BFloat16.
bool names_a_type(std::string word) {
  static const Strings stems = {"float",  "bfloat", "int",  "uint",  "complex", "bool",
                                "double", "half",   "long", "short", "char",    "byte"};
  word = lower_case(word);
  const std::size_t start = word.find_first_not_of("'\"", word.find_last_of(".:", word.size() - 2) + 1);
  word = word.substr(std::min(start, word.size()));
  return contains(stems, word.substr(0, word.find_first_of("0123456789'\",.")));
}

}  // namespace

std::string family_of(const Result& result) {
  Strings words = split(result.symptom, ' ');
  if (result.status == Status::mismatch) words.resize(1);
  std::ranges::replace_if(words, names_a_type, "TYPE");
  return std::string(name_of(result.status)) + ": " + join(words, " ");
}

bool has_specific_model(const Result& result) {
  return !result.model.empty() && !result.model.starts_with("elements");
}

bool is_another_mistake(const Result& explained, const Result& other) {
  // Between suites, a wrong label in one call is just what gives wrong values in another.
  return suite_of(explained.case_id) == suite_of(other.case_id) && has_specific_model(explained) &&
         explained.symptom.starts_with("wrong values") && other.symptom.starts_with("wrong placements");
}

}  // namespace rankdiff
