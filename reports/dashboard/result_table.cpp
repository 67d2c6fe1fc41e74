#include "reports/dashboard/result_table.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <unordered_map>
#include <utility>

#include "reports/writers/markdown.h"

namespace rankdiff {
namespace {

using Codes = std::vector<std::int32_t>;

constexpr std::size_t kLongestSymptom = 300;
constexpr std::size_t kLongestDetail = 4000;
constexpr std::size_t kRoomForDetails = 3'000'000;  // results.jsonl has the rest

std::string text_of(const nlohmann::json& value) {
  return value.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

std::int32_t bits_of(const Result& result) {
  return static_cast<std::int32_t>(stable_hash(result.digest) % 999'999'937 + 1);
}

// A string that grew by doubling would need three times the room.
std::string concatenated(std::initializer_list<std::string_view> pieces) {
  std::size_t size = 0;
  for (const std::string_view piece : pieces) size += piece.size();
  std::string text;
  text.reserve(size);
  for (const std::string_view piece : pieces) text += piece;
  return text;
}

// Numbers JSON values as they first come, and writes them as a list.
class Dictionary {
 public:
  std::int32_t number_of(const std::string& value) {
    const auto [entry, is_new] =
        numbers_.try_emplace(std::hash<std::string>()(value), static_cast<std::int32_t>(numbers_.size()));
    if (is_new) list_.append(list_.empty() ? "" : ",").append(value);
    return entry->second;
  }
  [[nodiscard]] std::size_t bytes() const { return list_.size(); }
  [[nodiscard]] std::string list() && { return std::move(list_); }

 private:
  std::unordered_map<std::size_t, std::int32_t> numbers_;  // by hash, like the rows
  std::string list_;
};

class Encoder {
 public:
  explicit Encoder(const Run& run) : run_(run) {}

  std::string table() && {
    std::map<int, std::vector<std::size_t>> by_world;
    for (std::size_t i = 0; i < run_.cells.size(); ++i) by_world[run_.cells[i].cell.world].push_back(i);
    Strings sheets;
    sheets.reserve(by_world.size());
    for (const auto& [world, cells] : by_world) sheets.push_back(sheet_of(world, cells));
    const std::string parts = std::move(parts_).list();
    return concatenated({R"({"sheets":[)", join(std::exchange(sheets, {}), ","), R"(],"parts":[)", parts,
                         R"(],"outcomes":[)", std::move(outcomes_).list(), R"(],"scheme":)", text_of(scheme_),
                         "}"});
  }

 private:
  std::string sheet_of(int world, const std::vector<std::size_t>& cells) {
    std::unordered_map<std::size_t, std::size_t> rows;  // by the id's hash, since a million ids are large
    Codes ids;
    Strings last;
    Strings columns;
    for (const std::size_t cell : cells) {
      Codes codes;
      for (const auto& [id, result] : run_.cells[cell].results) {
        const auto [row, is_new] = rows.try_emplace(std::hash<std::string_view>()(id), rows.size());
        if (is_new) append_id(split(id, '/'), last, ids);
        if (codes.size() <= row->second) codes.resize(row->second + 1);
        codes[row->second] = code_of(result, run_.cells[cell].cell);
      }
      columns.push_back(fmt::format(R"({{"cell":{},"codes":[{}]}})", cell, fmt::join(codes, ",")));
    }
    return fmt::format(R"({{"world":{},"ids":[{}],"columns":[{}]}})", world, fmt::join(ids, ","),
                       fmt::join(columns, ","));
  }

  void append_id(Strings parts, Strings& last, Codes& ids) {
    const auto first_new = std::ranges::mismatch(parts, last).in1;
    ids.push_back(static_cast<std::int32_t>(first_new - parts.begin()));
    ids.push_back(static_cast<std::int32_t>(parts.end() - first_new));
    for (auto part = first_new; part != parts.end(); ++part) ids.push_back(parts_.number_of(text_of(*part)));
    last = std::move(parts);
  }

  std::int32_t code_of(const Result& result, const Cell& cell) {
    const bool passes = result.status == Status::pass;
    if (passes && scheme_.empty() && cell.driver != kScan) scheme_ = split(result.digest, ':')[0];
    if (passes && result.flaky.empty()) return bits_of(result);
    // A skip has its reason only in the detail.
    const std::string& symptom = result.status == Status::skipped ? result.detail : result.symptom;
    nlohmann::json outcome = {{"status", name_of(result.status)},
                              {"symptom", clipped(symptom, kLongestSymptom)}};
    if (passes) outcome["bits"] = bits_of(result);
    if (result.absent) outcome["absent"] = true;
    if (!result.known.empty()) outcome["known"] = result.known;
    if (!result.flaky.empty()) outcome["flaky"] = clipped(result.flaky, kLongestSymptom);
    if (outcomes_.bytes() < kRoomForDetails) outcome["detail"] = clipped(result.detail, kLongestDetail);
    return -1 - outcomes_.number_of(text_of(outcome));
  }

  const Run& run_;
  Dictionary parts_;
  Dictionary outcomes_;
  std::string scheme_;
};

}  // namespace

std::string result_table(const Run& run) { return Encoder(run).table(); }

}  // namespace rankdiff
