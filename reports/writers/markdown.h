// Foreign text in a document: it reads as it was written, and never becomes markup.
#pragma once

#include "cases/model/text.h"

namespace rankdiff {

// `one_line` for each line, but for its tabs.
std::string printable(std::string_view text);

// For the middle of a line of GitHub's Markdown, or a cell of a table.
std::string markdown_text(std::string_view text);

// A block of code that the text cannot close, and a blank line.
std::string fenced(std::string text, const char* language);

// At most this many bytes and an ellipsis, cut between characters.
std::string clipped(std::string_view text, std::size_t bytes);

}  // namespace rankdiff
