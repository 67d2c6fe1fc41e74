// Text for a public tracker: without the machine's folders and secrets.
#pragma once

#include <string>

namespace rankdiff {

// Of each absolute path it keeps what lies inside a package, or else the file's name. Of a URL it keeps the
// host. It hides the value of every variable of the environment whose name speaks of a secret.
std::string public_text(const std::string& text);

// The same for a script, which must still run: it loads each preload from the current folder.
std::string public_script(const std::string& script);

}  // namespace rankdiff
