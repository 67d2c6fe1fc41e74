// Python source that the stand-alone scripts of every framework need.
#pragma once

#include "cases/model/text.h"
#include "reference/numbers/tensor.h"

namespace rankdiff {

// As torch and Paddle both name it: "bfloat16".
std::string python_dtype_name(DType dtype);

std::string python_list(const Indices& numbers);

// A string literal.
std::string quoted(const std::string& text);

// The text for a comment in a script's first lines, where Python takes "coding: X" for an instruction.
std::string opening_comment(const std::string& text);

// Lines that load the preloads as the fork server does. They use importlib, os, runpy and sys.
std::string preload_lines(const Strings& preloads);

}  // namespace rankdiff
