// Run by the build. Writes the source of `rankdiff::pair_covers()` to the file that it is given.
#include <fstream>
#include <span>

#include "cases/generate/tiers.h"
#include "cases/suites/catalog.h"

int main(int argc, char** argv) {
  std::ofstream file(std::span(argv, argc).back());
  file << "#include <map>\n#include <string>\nnamespace rankdiff {\n"
          "std::map<std::string, std::string> pair_covers() {\nreturn {\n";
  for (const rankdiff::Suite& suite : rankdiff::suites())
    file << "{\"" << suite.name << "\", R\"(" << rankdiff::pair_cover_of(suite) << ")\"},\n";
  return file << "};\n}\n}\n" << std::flush ? 0 : 1;
}
