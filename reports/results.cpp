#include "reports/results.h"

#include <algorithm>
#include <cstring>
#include <deque>
#include <stdexcept>
#include <unordered_set>
#include <utility>

namespace rankdiff {
namespace {

constexpr std::size_t kPageBytes = std::size_t{1} << 16;

struct HashOfResult {
  std::size_t operator()(const Result& result) const {
    const std::hash<std::string> hash;
    return hash(result.detail) + 3 * hash(result.order) + 5 * hash(result.choice);
  }
};

}  // namespace

struct Results::Storage {
  std::deque<std::string> pages;
  std::unordered_set<Result, HashOfResult> shared;
  std::deque<Result> whole;

  const char* store(const std::string& text) {
    if (pages.empty() || pages.back().capacity() - pages.back().size() <= text.size())
      pages.emplace_back().reserve(std::max(kPageBytes, text.size() + 1));
    std::string& page = pages.back();
    page.append(text).push_back('\0');
    return &page[page.size() - text.size() - 1];
  }
};

void Results::put(Result result) {
  if (!storage_) storage_ = std::make_shared<Storage>();
  if (is_failure(result.status)) {
    const Result& whole = storage_->whole.emplace_back(std::move(result));
    entries_.push_back({whole.case_id.c_str(), &whole});
  } else {
    const char* key =
        storage_->store(std::exchange(result.case_id, {}) + '\0' + std::exchange(result.digest, {}));
    entries_.push_back({key, &*storage_->shared.insert(std::move(result)).first});
  }
  is_sorted_ = false;
}

std::size_t Results::count(Status status) const {
  return std::ranges::count(sorted(), status, [](const Entry& entry) { return entry.rest->status; });
}

std::optional<Result> Results::find(std::string_view case_id) const {
  const Entry* entry = entry_of(case_id);
  std::optional<Result> result;
  if (entry != nullptr) unpack(*entry, result.emplace());
  return result;
}

const Result& Results::keep(std::string_view case_id) const {
  Entry* entry = entry_of(case_id);
  if (entry == nullptr) throw std::out_of_range("there is no result of " + std::string(case_id));
  if (entry->rest->case_id.empty()) {
    unpack(*entry, storage_->whole.emplace_back());
    entry->rest = &storage_->whole.back();
  }
  return *entry->rest;
}

std::pair<const std::string&, const Result&> Results::Iterator::operator*() {
  const Entry& entry = results_->sorted()[index_];
  if (!entry.rest->case_id.empty()) return {entry.rest->case_id, *entry.rest};
  unpack(entry, current_);
  return {current_.case_id, current_};
}

const std::vector<Results::Entry>& Results::sorted() const {
  if (is_sorted_) return entries_;
  std::ranges::reverse(entries_);  // so that the latest of a case is the one to stay
  std::ranges::stable_sort(entries_,
                           [](const Entry& a, const Entry& b) { return std::strcmp(a.key, b.key) < 0; });
  const auto same_case = [](const Entry& a, const Entry& b) { return std::strcmp(a.key, b.key) == 0; };
  entries_.erase(std::unique(entries_.begin(), entries_.end(), same_case), entries_.end());
  is_sorted_ = true;
  return entries_;
}

Results::Entry* Results::entry_of(std::string_view case_id) const {
  const auto found = std::ranges::lower_bound(sorted(), case_id, {},
                                              [](const Entry& entry) { return std::string_view(entry.key); });
  return found != entries_.end() && found->key == case_id ? &entries_[found - entries_.begin()] : nullptr;
}

void Results::unpack(const Entry& entry, Result& result) {
  result = *entry.rest;
  if (!result.case_id.empty()) return;
  result.case_id = entry.key;
  result.digest = &entry.key[result.case_id.size() + 1];
}

}  // namespace rankdiff
