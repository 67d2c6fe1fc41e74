#pragma once

#include <map>
#include <string>

namespace rankdiff {

// For `Run::machine`, under the names that torch's collect_env prints. It holds no name of a host or a user.
std::map<std::string, std::string> describe_machine();

}  // namespace rankdiff
