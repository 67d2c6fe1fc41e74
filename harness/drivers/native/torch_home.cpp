#include "harness/drivers/native/torch_home.h"

#include <regex>

#include "harness/drivers/interpreter.h"
#include "matrix/os/process.h"

namespace rankdiff {

Files locator_files();

namespace {

std::string first_line_of(const fs::path& file) {
  return fs::exists(file) ? split(read_file(file), '\n')[0] : "";
}

// An archive of LibTorch has it in a file, and any other folder in a header.
std::string version_in(const fs::path& folder, const fs::path& include) {
  std::string version = first_line_of(folder / "build-version");
  for (const char* header : {"torch/headeronly/version.h", "torch/csrc/api/include/torch/version.h"}) {
    if (!version.empty() || !fs::exists(include / header)) continue;
    const std::string text = read_file(include / header);
    std::smatch found;
    if (std::regex_search(text, found, std::regex(R"re("(\d+\.\d+\.\d+)")re"))) version = found[1];
  }
  return version.empty() ? "unknown" : version;
}

TorchHome home_in(const fs::path& folder) {
  if (!fs::exists(folder / "lib/libtorch_cpu.so"))
    throw RunError("it has no lib/libtorch_cpu.so, and so is not LibTorch");
  // conda keeps both in its prefix, and only links to the libraries in the package.
  const fs::path lib = fs::canonical(folder / "lib/libtorch_cpu.so").parent_path();
  const fs::path include =
      fs::exists(folder / "include/ATen") ? folder / "include" : lib.parent_path() / "include";
  return {{.version = version_in(folder, include), .commit = first_line_of(folder / "build-hash")},
          include,
          lib,
          lib.parent_path().parent_path() / "nvidia"};
}

}  // namespace

TorchHome find_torch_home(const Launch& launch) {
  if (fs::is_directory(launch.location)) return home_in(fs::absolute(launch.location));
  write_files(launch.folder, locator_files());
  const Finished finished =
      run_to_end(python_command(launch.location, launch.folder / "rankdiff_locate.py"), 1 << 20, launch.env);
  const Strings lines = split(finished.output, '\n');
  if (!finished.succeeded || lines.size() < 5) throw RunError(one_line(last_line(finished.output)));
  const auto line = lines.end() - 5;  // a site hook may have printed first
  TorchHome home = home_in(line[0]);
  home.build = {.version = line[1], .commit = line[2], .python_version = line[3]};
  return home;
}

Strings server_arguments(const Launch& launch, const Build& build) {
  return {launch.folder.string(), build.version, build.commit, build.python_version};
}

}  // namespace rankdiff
