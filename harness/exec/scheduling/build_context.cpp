#include "harness/exec/scheduling/build_context.h"

#include "cases/model/case_id.h"

namespace rankdiff {

bool BuildContext::is_sporadic(const Result& result) const {
  const auto defect = std::ranges::find(defects, result.known, &KnownDefect::id);
  return defect != defects.end() && defect->sporadic;
}

bool BuildContext::is_confirmed(const std::string& kind) const {
  const std::lock_guard lock(mutex_);
  return confirmed_.contains(kind);
}

void BuildContext::confirm(const std::string& kind) {
  const std::lock_guard lock(mutex_);
  confirmed_.insert(kind);
}

void BuildContext::remember(const Result& result, const std::shared_ptr<GroupHistory>& history) {
  const std::lock_guard lock(mutex_);
  histories_[result.cell + " " + result.case_id] = {history, std::ssize(history->cases)};
}

Strings BuildContext::history_of(const Result& result) const {
  const std::lock_guard lock(mutex_);
  const auto found = histories_.find(result.cell + " " + result.case_id);
  if (found == histories_.end()) return {};
  const auto& [history, count] = found->second;
  return {history->cases.begin(), history->cases.begin() + count};
}

void BuildContext::keep_picture(const std::string& backend, const std::string& case_id, Picture picture) {
  const std::lock_guard lock(mutex_);
  pictures_[backend + " " + case_id] = std::move(picture);
}

Picture BuildContext::picture_of(const std::string& backend, const std::string& case_id) const {
  const std::lock_guard lock(mutex_);
  const auto found = pictures_.find(backend + " " + case_id);
  return found == pictures_.end() ? Picture() : found->second;
}

Strings BuildContext::first_entered(const std::set<std::string>& functions, bool by_user_case) {
  const std::lock_guard lock(mutex_);
  Strings first;
  for (const std::string& function : functions) {
    if (entered_.emplace(by_user_case, function).second) first.push_back(function);
  }
  return first;
}

void BuildContext::recall_entered(const Results& results) {
  const std::lock_guard lock(mutex_);
  for (const auto& [id, result] : results) {
    for (const std::string& function : result.entered) entered_.emplace(is_user_case(id), function);
  }
}

}  // namespace rankdiff
