// Picks what a script needs of repro_parts.py, so that it stays short.
#pragma once

#include <string>
#include <string_view>

namespace rankdiff {

// Whether the Python text has the name by itself, followed by one of these characters.
bool uses(const std::string& text, const std::string& name, std::string_view followers);

// The definitions that `text` needs, directly or not, in their own order.
std::string parts_for(const std::string& text);

}  // namespace rankdiff
