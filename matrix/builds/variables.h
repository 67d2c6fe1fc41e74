// The environment variables that the config gives a build's processes. Any value may be a token.
#pragma once

#include <map>
#include <string>

namespace rankdiff {

using Variables = std::map<std::string, std::string>;

// Throws UsageError, which never quotes the value, unless the user may set this variable.
void check_variable(const std::string& name, const std::string& value);

// Whether the name is one such as HF_TOKEN, DB_PASS or APIKEY.
bool names_a_secret(const std::string& name);

// The text with $NAME in place of each value that could be a secret: one of ten characters or more, or one of
// four or more under a name such as HF_TOKEN. Hiding a value such as "1" or "torch" would garble every
// message.
std::string without_values(std::string text, const Variables& variables);

}  // namespace rankdiff
