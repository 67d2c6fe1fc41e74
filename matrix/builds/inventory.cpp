#include "matrix/builds/inventory.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "cases/model/error.h"
#include "matrix/os/process.h"

namespace rankdiff {

std::map<std::string, std::string> inventory_files();

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(InstalledPackage, version, needs, modules, is_copy_of_a_folder)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Inventory, python, path_file, framework, packages)

Inventory inventory_of(const std::string& python, const Variables& env, const Strings& with_modules) {
  const TemporaryFolder folder;
  const fs::path script = folder.path() / "rankdiff_inventory.py";
  const fs::path answer = folder.path() / "inventory.json";
  write_file(script, inventory_files().at(script.filename().string()));
  Strings command = {python, "-B", script.string(), answer.string()};
  command.insert(command.end(), with_modules.begin(), with_modules.end());
  const Finished finished = run_to_end(command, 1 << 20, env);
  if (!finished.succeeded || !fs::exists(answer)) {
    throw RunError(fmt::format("'{}' cannot list its packages: {}", python,
                               one_line(last_line(without_values(finished.output, env)))));
  }
  return nlohmann::json::parse(read_file(answer));
}

}  // namespace rankdiff
