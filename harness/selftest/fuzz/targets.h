// What libFuzzer feeds, and what must hold. Each takes any bytes, and throws only if it has found a fault.
#pragma once

#include <map>
#include <string>
#include <string_view>

namespace rankdiff {

using FuzzTarget = void (*)(std::string_view);

const std::map<std::string, FuzzTarget>& fuzz_targets();

}  // namespace rankdiff
