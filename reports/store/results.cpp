#include "reports/store/results.h"

#include <algorithm>
#include <deque>
#include <stdexcept>
#include <unordered_set>
#include <utility>
#include "reports/store/text_packer.h"

namespace rankdiff {
namespace {

constexpr std::size_t kPageBytes = std::size_t{1} << 16;

struct HashOfResult {
  std::size_t operator()(const Result& result) const {
    const std::hash<std::string> hash;
    return hash(result.symptom) + 3 * hash(result.order) + 5 * hash(result.choice) + 7 * hash(result.origin) +
           11 * hash(join(result.signs, "")) + 13 * hash(join(result.returned, "")) +
           17 * hash(join(result.entered, ""));
  }
};

}  // namespace

struct Results::Storage {
  TextPacker ids{'/'};
  TextPacker details{'\n'};
  TextPacker overloads{'\n'};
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
  std::string packed;
  storage_->ids.pack(std::exchange(result.case_id, {}), packed);
  storage_->details.pack(std::exchange(result.detail, {}), packed);
  storage_->overloads.pack(join(std::exchange(result.dispatched, {}), "\n"), packed);
  packed += std::exchange(result.layout, {}) + " " + std::exchange(result.digest, {});
  entries_.push_back({storage_->store(packed), &*storage_->shared.insert(std::move(result)).first});
  is_sorted_ = false;
}

std::size_t Results::count(Status status) const {
  return std::ranges::count(sorted(), status, [](const Entry& entry) { return entry.rest->status; });
}

std::size_t Results::count_of_tier() const {
  return std::ranges::count(sorted(), false, [](const Entry& entry) { return entry.rest->searched; });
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
    storage_->whole.back().detail.shrink_to_fit();
    entry->rest = &storage_->whole.back();
  }
  return *entry->rest;
}

std::pair<const std::string&, const Result&> Results::Iterator::operator*() {
  const Entry& entry = results_->sorted()[index_];
  if (!entry.rest->case_id.empty()) return {entry.rest->case_id, *entry.rest};
  results_->unpack(entry, current_);
  return {current_.case_id, current_};
}

const std::vector<Results::Entry>& Results::sorted() const {
  if (is_sorted_) return entries_;
  std::ranges::reverse(entries_);  // so that the latest of a case is the one to stay
  const TextPacker& ids = storage_->ids;
  std::ranges::stable_sort(entries_,
                           [&](const Entry& a, const Entry& b) { return ids.compare(a.key, b.key) < 0; });
  const auto same_case = [&](const Entry& a, const Entry& b) { return ids.compare(a.key, b.key) == 0; };
  entries_.erase(std::unique(entries_.begin(), entries_.end(), same_case), entries_.end());
  is_sorted_ = true;
  return entries_;
}

Results::Entry* Results::entry_of(std::string_view case_id) const {
  const auto order = [&](const Entry& entry) { return storage_->ids.compare_with_text(entry.key, case_id); };
  const auto found = std::ranges::lower_bound(sorted(), 0, {}, order);
  return found != entries_.end() && order(*found) == 0 ? &entries_[found - entries_.begin()] : nullptr;
}

void Results::unpack(const Entry& entry, Result& result) const {
  result = *entry.rest;
  if (!result.case_id.empty()) return;
  const char* at = entry.key;
  storage_->ids.unpack(at, result.case_id);
  storage_->details.unpack(at, result.detail);
  std::string overloads;
  storage_->overloads.unpack(at, overloads);
  if (!overloads.empty()) result.dispatched = split(overloads, '\n');
  const std::string_view hashes = at;
  result.layout = hashes.substr(0, hashes.find(' '));
  result.digest = hashes.substr(result.layout.size() + 1);
}

}  // namespace rankdiff
