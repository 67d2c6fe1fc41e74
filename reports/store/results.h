// The results of one cell, in the order of their case ids. A run may hold millions, so each has only its
// id, detail, overloads and digest to itself, packed, and shares everything else with those like it.
#pragma once

#include <memory>
#include <vector>

#include "cases/model/result.h"

namespace rankdiff {

// Several threads may read it at once, after one has; `keep` counts as writing.
class Results {
 public:
  // What it gives lasts until the next step.
  class Iterator {
   public:
    Iterator(const Results& results, std::size_t index) : results_(&results), index_(index) {}

    std::pair<const std::string&, const Result&> operator*();
    void operator++() { ++index_; }
    bool operator==(const Iterator& other) const { return index_ == other.index_; }

   private:
    const Results* results_;
    std::size_t index_;
    Result current_;
  };

  // Replaces an earlier result of the same case.
  void put(Result result);

  [[nodiscard]] std::size_t size() const { return sorted().size(); }
  [[nodiscard]] bool empty() const { return entries_.empty(); }
  [[nodiscard]] bool contains(std::string_view case_id) const { return entry_of(case_id) != nullptr; }
  [[nodiscard]] std::size_t count(Status status) const;
  // Without those that a search added.
  [[nodiscard]] std::size_t count_of_tier() const;
  [[nodiscard]] std::optional<Result> find(std::string_view case_id) const;

  // The result, which must be there, at an address that stays the same for as long as the table lives.
  [[nodiscard]] const Result& keep(std::string_view case_id) const;

  [[nodiscard]] Iterator begin() const { return {*this, 0}; }
  [[nodiscard]] Iterator end() const { return {*this, size()}; }

 private:
  struct Entry {
    const char* key;     // the case id, the detail, the dispatched overloads, the layout and the digest
    const Result* rest;  // whole if it has a case id
  };
  struct Storage;

  [[nodiscard]] const std::vector<Entry>& sorted() const;
  [[nodiscard]] Entry* entry_of(std::string_view case_id) const;
  void unpack(const Entry& entry, Result& result) const;

  std::shared_ptr<Storage> storage_;  // it only grows, so copies can share it
  mutable std::vector<Entry> entries_;
  mutable bool is_sorted_ = true;
};

}  // namespace rankdiff
