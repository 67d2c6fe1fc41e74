// Builds the LibTorch driver's program against one torch, and keeps it in the cache.
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "harness/drivers/interpreter.h"
#include "harness/drivers/libtorch/libtorch.h"
#include "harness/drivers/native/torch_home.h"
#include "matrix/builds/build_cache.h"
#include "matrix/os/process.h"

namespace rankdiff {

Files libtorch_driver_files();
Files json_header_files();

namespace {

constexpr std::size_t kLongestComplaint = 8000;

std::string find_compiler() {
  if (const std::string named = variable("CXX"); !named.empty()) {
    // A launcher before it, or flags after it, are left out.
    for (const std::string& word : fs::is_regular_file(named) ? Strings{named} : split(named, ' ')) {
      const std::optional<fs::path> found = mentions(word, "/") ? fs::path(word) : find_program(word);
      if (found && fs::is_regular_file(*found) && !word.ends_with("cache")) return found->string();
    }
    throw RunError(fmt::format("CXX is '{}', which names no compiler", named));
  }
  for (const char* name : {"g++", "c++", "clang++"}) {
    if (const std::optional<fs::path> found = find_program(name)) return found->string();
  }
  throw RunError("the LibTorch driver needs a C++20 compiler; install g++, or name one in CXX");
}

// The build's own come first, since ProcessGroupNCCL's layout depends on the version of nccl.h.
std::vector<fs::path> cuda_includes(const TorchHome& home) {
  std::vector<fs::path> folders = {home.wheels / "nccl/include", home.include};
  if (const std::optional<fs::path> nvcc = find_program("nvcc"))
    folders.push_back(fs::canonical(*nvcc).parent_path().parent_path() / "include");
  folders.emplace_back("/usr/local/cuda/include");
  std::error_code absent;
  for (const fs::directory_entry& package : fs::directory_iterator(home.wheels, absent))
    folders.push_back(package.path() / "include");
  std::erase_if(folders, [](const fs::path& folder) { return !fs::is_directory(folder); });
  return folders;
}

bool has_header(std::vector<fs::path> folders, const char* name) {
  folders.insert(folders.end(), {"/usr/include", "/usr/local/include"});
  return std::ranges::any_of(folders, [&](const fs::path& folder) { return fs::exists(folder / name); });
}

Strings nccl_flags(const TorchHome& home) {
  if (!fs::exists(home.lib / "libtorch_cuda.so")) return {};
  const std::vector<fs::path> folders = cuda_includes(home);
  for (const char* header : {"nccl.h", "cuda_runtime.h", "crt/host_config.h", "cublas_v2.h", "cusparse.h"}) {
    if (!has_header(folders, header)) return {"-DRANKDIFF_LACKS_CUDA_HEADERS"};
  }
  Strings flags = {"-DUSE_C10D_NCCL", "-ltorch_cuda", "-lc10_cuda"};
  for (const fs::path& folder : folders) flags.push_back("-isystem" + folder.string());
  return flags;
}

// They follow the sources on the command line.
Strings flags_for(const TorchHome& home) {
  const bool new_abi = read_file(home.lib / "libc10.so").find("__cxx11") != std::string::npos;
  Strings flags = {"-std=c++20",
                   "-O0",
                   "-w",
                   "-fmax-errors=5",
                   "-pthread",
                   "-DUSE_DISTRIBUTED",
                   fmt::format("-D_GLIBCXX_USE_CXX11_ABI={:d}", new_abi),
                   "-L" + home.lib.string(),
                   "-Xlinker",
                   "-rpath",
                   "-Xlinker",
                   home.lib.string(),
                   "-Wl,--disable-new-dtags,--allow-shlib-undefined,--no-as-needed",
                   "-ltorch_cpu",
                   "-lc10",
                   "-ldl"};
  if (has_header({home.include}, "gloo/algorithm.h")) flags.emplace_back("-DUSE_C10D_GLOO");
  std::ranges::move(nccl_flags(home), std::back_inserter(flags));
  for (const fs::path& folder : {home.include, home.include / "torch/csrc/api/include"})
    flags.push_back("-isystem" + folder.string());
  return flags;
}

// It changes with the driver's sources, and when the build is replaced or rebuilt in place.
fs::path cached_program(const TorchHome& home, const Strings& flags) {
  std::string identity = join(flags, " ");
  for (const auto& [name, text] : libtorch_driver_files()) identity += text;
  for (const fs::path& file :
       {home.lib / "libtorch_cpu.so", home.include / "torch/csrc/distributed/c10d/Backend.hpp"}) {
    std::error_code absent;
    identity += fmt::format(" {} {}", fs::file_size(file, absent),
                            fs::last_write_time(file, absent).time_since_epoch().count());
  }
  return BuildCache({}).root() / "drivers" / fmt::format("libtorch-{:016x}", stable_hash(identity));
}

[[noreturn]] void complain(const TorchHome& home, const std::string& output) {
  for (const char* mishap : {"No space left", "Killed signal", "out of memory", "-std=c++20"}) {
    if (mentions(output, mishap)) throw RunError("the compiler failed: " + one_line(last_line(output)));
  }
  const Strings lines = split(output, '\n');
  const auto first = std::ranges::find_if(lines, [](const std::string& line) {
    return mentions(line, "error:") || mentions(line, "undefined reference") || mentions(line, "ld: ");
  });
  throw StartFault(home.build, {"the LibTorch driver does not compile against this build",
                                one_line(first != lines.end() ? *first : last_line(output)),
                                output.substr(0, kLongestComplaint)});
}

void compile(const TorchHome& home, const Strings& flags, const fs::path& sources, const fs::path& program) {
  write_files(sources, libtorch_driver_files());
  write_files(sources, json_header_files());
  Strings command = {find_compiler(),
                     "-I" + sources.string(),
                     "-o",
                     (sources / "rank").string(),
                     (sources / "harness/drivers/libtorch/rank.cpp").string(),
                     (sources / "harness/drivers/native/server.cpp").string()};
  command.insert(command.end(), flags.begin(), flags.end());
  fmt::print(stderr, "rankdiff: compiling the LibTorch driver for {}\n", one_line(home.build.version));
  const Finished finished = run_to_end(command);
  if (!finished.succeeded) complain(home, finished.output);
  // Another run may be doing the same, so the program appears in one step.
  const fs::path draft = fmt::format("{}.{}", program.string(), ::gettid());
  fs::create_directories(program.parent_path());
  fs::copy_file(sources / "rank", draft, fs::copy_options::overwrite_existing);
  fs::rename(draft, program);
}

}  // namespace

Strings prepare_libtorch(const Launch& launch) {
  const TorchHome home = find_torch_home(launch);
  const Strings flags = flags_for(home);
  const fs::path program = cached_program(home, flags);
  if (!fs::exists(program)) compile(home, flags, launch.folder, program);
  Strings command = server_arguments(launch, home.build);
  command.insert(command.begin(), program.string());
  return command;
}

}  // namespace rankdiff
