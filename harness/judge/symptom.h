// A symptom is the part of a message that stays the same from case to case and from run to run.
#pragma once

#include <string>
#include <string_view>

namespace rankdiff {

// The first line, without numbers, addresses and whatever stands in brackets.
std::string symptom_of(std::string_view message);

// How the process ended, with the message of an uncaught C++ exception if its output holds one.
std::string symptom_of_crash(std::string_view ending, std::string_view output);

// Where the main thread stands in a dump of Python stacks: "all_reduce (c10d.py:12)". Empty if there is none.
std::string innermost_frame(std::string_view output);

}  // namespace rankdiff
