#include "reports/store/text_packer.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

namespace rankdiff {
namespace {

template <typename Number>
void append_number(Number number, std::string& packed) {
  packed.append(std::bit_cast<std::array<char, sizeof number>>(number).data(), sizeof number);
}

template <typename Number>
Number take_number(const char*& at) {
  Number number = 0;
  std::memcpy(&number, at, sizeof number);
  std::advance(at, sizeof number);
  return number;
}

}  // namespace

void TextPacker::pack(std::string_view text, std::string& packed) {
  while (!text.empty()) {
    const std::string piece(text.substr(0, std::min(text.find(separator_), text.size()) + 1));
    text.remove_prefix(piece.size());
    auto known = codes_.find(piece);
    const std::size_t next_code = kSpelledOut + 1 + codes_.size();
    if (known == codes_.end() && next_code < kMostCodes) {
      known = codes_.emplace(piece, static_cast<Code>(next_code)).first;
      pieces_[next_code] = known->first;
    }
    append_number(known != codes_.end() ? known->second : kSpelledOut, packed);
    if (known != codes_.end()) continue;
    append_number(static_cast<std::uint32_t>(piece.size()), packed);
    packed += piece;
  }
  append_number(Code{0}, packed);
}

std::string_view TextPacker::next_piece(const char*& at) const {
  const auto code = take_number<Code>(at);
  if (code != kSpelledOut) return pieces_[code];
  const auto size = take_number<std::uint32_t>(at);
  const std::string_view piece(at, size);
  at = piece.end();
  return piece;
}

void TextPacker::unpack(const char*& at, std::string& text) const {
  text.clear();
  for (std::string_view piece = next_piece(at); !piece.empty(); piece = next_piece(at)) text += piece;
}

int TextPacker::compare(const char* packed, const char* other) const {
  for (;;) {
    const std::string_view mine = next_piece(packed);
    const std::string_view theirs = next_piece(other);
    const int order = mine.data() == theirs.data() ? 0 : mine.compare(theirs);
    if (order != 0 || mine.empty()) return order;
  }
}

int TextPacker::compare_with_text(const char* packed, std::string_view text) const {
  for (std::string_view piece = next_piece(packed); !piece.empty(); piece = next_piece(packed)) {
    if (const int order = piece.compare(text.substr(0, piece.size())); order != 0) return order;
    text.remove_prefix(piece.size());
  }
  return text.empty() ? 0 : -1;
}

}  // namespace rankdiff
