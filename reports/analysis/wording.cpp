#include "reports/analysis/wording.h"

#include <fmt/core.h>

namespace rankdiff {
namespace {

std::string method_of(const Result& result) {
  constexpr std::string_view kMark = "method: ";
  const std::size_t mark = result.choice.find(kMark);
  return mark == std::string::npos ? "" : result.choice.substr(mark + kMark.size());
}

}  // namespace

std::string verb_of(FindingKind kind, Status status) {
  switch (kind) {
    case FindingKind::drift: return "changes its bits";
    case FindingKind::flaky: return "is not repeatable";
    case FindingKind::fixed: return "no longer fails";
    default: break;
  }
  static const Strings verbs = {
      "changes its bits", "gives a wrong result", "fails", "crashes", "hangs", "is no longer supported",
      "is skipped"};
  return verbs.at(static_cast<std::size_t>(status));
}

bool changes_method(const Change& change) { return method_of(*change.before) != method_of(*change.after); }

std::string title_in_words(const Description& description, FindingKind kind, Status status,
                           const ReportContext& context) {
  std::string title = join(description.subject.back().values, " or ") + " " + verb_of(kind, status);
  Strings clauses;
  for (const Clause& clause : description.condition) {
    const auto phrase = context.phrases.find(to_string(clause));
    clauses.push_back(phrase != context.phrases.end() ? phrase->second : to_string(clause));
  }
  if (kind != FindingKind::flaky) {
    if (!clauses.empty())
      title += (description.exact ? " whenever " : " in some cases where ") + join(clauses, " and ");
    if (clauses.empty()) title += description.informed ? " in some cases" : " in every case tried";
  }
  const std::set<std::string>& others = description.other_suites;
  return others.empty()
             ? title
             : fmt::format("{} (seen through {})", title, join({others.begin(), others.end()}, ", "));
}

std::string symptom_in_words(const Change& change, const Result& minimal) {
  if (change.kind == FindingKind::flaky) return "at first " + change.after->flaky;
  if (change.kind != FindingKind::drift) return minimal.symptom;
  if (changes_method(change)) return "still right, but it is computed by another method that the rules allow";
  if (change.before->choice != change.after->choice) return "still right, but the rule for overflow changed";
  if (change.before->order != change.after->order) return "still right, but the order of a reduction changed";
  const Strings old = split(change.before->layout, '/');
  const Strings now = split(change.after->layout, '/');
  if (old.size() != 2 || now.size() != 2)
    return "still right, but a stride, a placement or a rounding differs";
  return old[0] != now[0]   ? "still right, but a tensor has other placements"
         : old[1] != now[1] ? "still right, but a tensor has other strides"
                            : "still right, but some elements have other bits";
}

std::string difference_in_words(const Difference& difference) {
  const auto& [tensor, what, before, after, size] = difference;
  const std::string ending = size.empty() ? "" : "; " + size;
  return what == "bits" || what == "value"
             ? fmt::format("{} was {} and is {}{}", tensor, before, after, ending)
             : fmt::format("{} had the {} {} and has {}{}", tensor, what, before, after, ending);
}

std::string diagnosis_in_words(const Change& change, const Result& minimal) {
  if (change.kind == FindingKind::drift && change.before->order != change.after->order)
    return fmt::format("the order was {} and is now {}",
                       change.before->order.empty() ? "not recorded" : change.before->order,
                       change.after->order);
  if (change.kind == FindingKind::drift && changes_method(change)) {
    const std::string now = method_of(*change.after);
    return now.empty() ? "it no longer holds that " + method_of(*change.before) : "now " + now;
  }
  if (change.kind == FindingKind::drift && change.before->choice != change.after->choice)
    return fmt::format("before, {}; now {}", change.before->choice, change.after->choice);
  if (minimal.status == Status::mismatch) return split(minimal.detail, '\n')[0];
  if (minimal.origin.empty() || minimal.status == Status::timeout) return minimal.origin;
  return (minimal.status == Status::crash ? "the rank died in " : "raised in ") + minimal.origin;
}

}  // namespace rankdiff
