// Packs texts that are made of the same few pieces, as case ids and tracebacks are, into two bytes a piece.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace rankdiff {

// One thread may pack while others read what was packed before.
class TextPacker {
 public:
  // A piece ends with the separator, or with the text.
  explicit TextPacker(char separator) : separator_(separator) {}

  void pack(std::string_view text, std::string& packed);

  // These move `at` on. After the last piece comes an empty one.
  [[nodiscard]] std::string_view next_piece(const char*& at) const;
  void unpack(const char*& at, std::string& text) const;

  // As the whole texts would compare.
  [[nodiscard]] int compare(const char* packed, const char* other) const;
  [[nodiscard]] int compare_with_text(const char* packed, std::string_view text) const;

 private:
  using Code = std::uint16_t;
  static constexpr Code kSpelledOut = 1;  // its length and its letters follow; 0 ends the text
  static constexpr Code kMostCodes = 8192;

  char separator_;
  std::unordered_map<std::string, Code> codes_;
  std::vector<std::string_view> pieces_ = std::vector<std::string_view>(kMostCodes);  // it never moves
};

}  // namespace rankdiff
