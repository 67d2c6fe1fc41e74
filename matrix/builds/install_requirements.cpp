#include "matrix/builds/install_requirements.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <regex>

#include "cases/model/error.h"
#include "matrix/builds/installers.h"

namespace rankdiff {
namespace {

// It matches no release, so that no package is built against a torch that was fetched for the purpose.
constexpr const char* kNoTorch = "torch<0";

// A frozen list names those of the torch that it was made with.
Strings cuda_wheels() {
  Strings names = {"triton", "pytorch-triton", "cuda-toolkit", "cuda-bindings"};
  for (const char* library :
       {"cublas", "cuda-cupti", "cuda-nvrtc", "cuda-runtime", "cudnn", "cufft", "cufile", "curand",
        "cusolver", "cusparse", "cusparselt", "nccl", "nvjitlink", "nvshmem", "nvtx"}) {
    for (const char* suffix : {"", "-cu11", "-cu12", "-cu13"})
      names.push_back(fmt::format("nvidia-{}{}", library, suffix));
  }
  return names;
}

// The framework, whether or not the build has it, and whatever else the build was chosen for.
Strings packages_under_test(const BuildSource& build, const Inventory& inventory) {
  Strings names = {"torch", "paddlepaddle", "paddlepaddle-gpu"};
  BuildSpec named = build.spec.value_or(BuildSpec{});
  named.packages.insert(named.packages.end(), named.wheels.begin(), named.wheels.end());
  for (const auto& [name, package] : inventory.packages) {
    if (name == "torchao" || named.names(name)) add_once(names, name);
  }
  return names;
}

Strings names_in(const Pins& pins) {
  Strings names;
  for (const auto& [name, version] : pins) names.push_back(name);
  return names;
}

class RequirementsInstaller {
 public:
  RequirementsInstaller(const BuildSource& build, const Inventory& inventory, fs::path folder, std::string uv)
      : build_(build),
        inventory_(inventory),
        folder_(std::move(folder)),
        uv_(std::move(uv)),
        under_test_(packages_under_test(build, inventory)),
        files_(files_behind(build.requirements)),
        words_(words_of_requirements(build.requirements, files_)) {
    for (const std::string& word : words_) {
      if (mentions(word, "://")) urls_.hide(word);
    }
  }

  InstalledRequirements run(Pins preferred) {
    make_environment();
    // An index has 0.28.0 where the build has 0.28.0+cpu.
    for (const auto& [name, package] : inventory_.packages) preferred[name] = split(package.version, '+')[0];
    std::string chosen = choose(preferred);
    std::string conflict = conflict_in(chosen);
    if (!conflict.empty() && against_the_build(chosen, join(names_in(pins_in(chosen)), "\n")).succeeded) {
      // Other versions go with this build, and the requirements may allow them.
      chosen = choose(pins_in(read_file(output())));
      conflict = conflict_in(chosen);
    }
    install(chosen);
    link_conda_headers();

    InstalledRequirements installed{pins_in(chosen)};
    if (!conflict.empty()) {
      installed.notes.push_back(
          fmt::format("a package does not go with {}: {}. It is installed all the same; to take another "
                      "version, name that in the build's spec",
                      join(versions_under_test(), ", "), conflict));
    }
    inspect(installed);
    return installed;
  }

 private:
  [[nodiscard]] std::string python() const { return (folder_ / "bin" / "python").string(); }
  [[nodiscard]] fs::path output() const { return scratch_.path() / "pins.txt"; }

  [[nodiscard]] std::string scratch_file(const std::string& name, const std::string& text) const {
    write_file(scratch_.path() / name, text + "\n");
    return (scratch_.path() / name).string();
  }

  [[nodiscard]] Strings versions_under_test() const {
    Strings versions;
    for (const auto& [name, package] : inventory_.packages) {
      if (contains(under_test_, name)) versions.push_back(name + " " + package.version);
    }
    return versions;
  }

  [[nodiscard]] Finished uv_pip(const char* verb, const Strings& arguments, Strings left_out) const {
    for (const std::string& name : cuda_wheels()) left_out.push_back(name);
    Strings command = {uv_,
                       "pip",
                       verb,
                       "--quiet",
                       "--color=never",
                       "--python=" + python(),
                       "--directory=" + build_.requirements.base.string(),
                       "--excludes=" + scratch_file("left-out.txt", join(left_out, "\n")),
                       "--build-constraints=" + scratch_file("to-build.txt", kNoTorch)};
    command.insert(command.end(), arguments.begin(), arguments.end());
    return urls_.run_installer(command);
  }

  // The result is in `output()`, where uv first looks for the versions to prefer.
  [[nodiscard]] Finished compile(Strings arguments, const Strings& left_out, const Pins& preferred) const {
    write_file(output(), text_of_pins(preferred));
    arguments.insert(arguments.end(), {"--no-header", "--no-annotate", "--emit-index-url",
                                       "--emit-find-links", "--output-file=" + output().string()});
    return uv_pip("compile", arguments, left_out);
  }

  static void require_success(const Finished& finished) {
    if (finished.succeeded) return;
    throw RunError(
        "uv says: " + finished.output +
        (mentions(finished.output, kNoTorch)
             ? "; a package needs torch to be built, so set UV_NO_BUILD_ISOLATION=1 to build it with "
               "this one"
             : ""));
  }

  [[nodiscard]] Strings users_files() const {
    Strings files = build_.requirements.files;
    if (!build_.requirements.lines.empty())
      files.push_back(scratch_file("requirements.txt", join(build_.requirements.lines, "\n")));
    return files;
  }

  void make_environment() const {
    require_success(urls_.run_installer(
        {uv_, "venv", "--quiet", "--no-project", "--python=" + build_.python, folder_.string()}));
    for (const fs::directory_entry& entry : fs::directory_iterator(folder_ / "lib")) {
      // Python reads these files in the order of their names, and a project that is installed with -e goes
      // first.
      write_file(entry.path() / "site-packages" / "~rankdiff-build.pth", inventory_.path_file);
    }
  }

  // uv's pinned list for the user's requirements, in which no wish for a version of the framework counts.
  [[nodiscard]] std::string choose(const Pins& preferred) const {
    require_success(compile(users_files(), under_test_, preferred));
    return read_file(output());
  }

  // The lines of a pinned list that say where packages come from. uv repeats a folder as the user's file has
  // it.
  [[nodiscard]] std::string sources_of(const std::string& chosen) const {
    const std::string links = "--find-links ";
    std::string sources = contains(words_, "--no-index") ? "--no-index\n" : "";
    for (std::string line : split(chosen, '\n')) {
      for (const auto& [file, text] : files_) {
        if (!line.starts_with(links)) break;
        std::error_code no_path;
        const fs::path place = file.parent_path() / line.substr(links.size());
        if (fs::exists(place, no_path)) line = links + place.string();
      }
      if (line.starts_with("--")) sources += line + "\n";
    }
    return sources;
  }

  // Resolves `wanted` with the packages under test in the versions that the build has. No index need have
  // those, so each is stood in for by an empty project.
  [[nodiscard]] Finished against_the_build(const std::string& chosen, const std::string& wanted) const {
    Strings stand_ins;
    Strings needs;
    Strings absent;
    for (const std::string& name : under_test_) {
      const auto package = inventory_.packages.find(name);
      if (package == inventory_.packages.end()) {
        absent.push_back(name);
        continue;
      }
      fs::create_directories(scratch_.path() / name);
      write_file(scratch_.path() / name / "pyproject.toml",
                 fmt::format("[project]\nname = '{}'\nversion = '{}'\ndependencies = []\n", name,
                             package->second.version));
      stand_ins.push_back(fmt::format("{} @ {}", name, (scratch_.path() / name).string()));
      needs.insert(needs.end(), package->second.needs.begin(), package->second.needs.end());
    }
    return compile({scratch_file("trial.txt", sources_of(chosen) + wanted + "\n" + join(stand_ins, "\n")),
                    "--constraints=" + scratch_file("needs.txt", join(needs, "\n"))},
                   absent, pins_in(chosen));
  }

  // Empty if the packages from an index agree with the build. What the project itself pins is not asked.
  [[nodiscard]] std::string conflict_in(const std::string& chosen) const {
    const Finished trial = against_the_build(chosen, text_of_pins(pins_in(chosen)));
    if (trial.succeeded) return "";
    if (!mentions(trial.output, "No solution")) require_success(trial);
    // The rest of what uv says is about the stand-ins.
    static const std::regex demand(R"(\S+ depends? on [^\s,]*[^\s,.]|you require \S+ and [^\s,]+)");
    std::smatch found;
    return std::regex_search(trial.output, found, demand) ? found.str() : "uv says: " + trial.output;
  }

  // The user's files are given once more, for their indexes and hashes.
  void install(const std::string& chosen) const {
    Strings left_out = under_test_;
    for (const auto& [name, version] : pins_in(chosen)) {
      const auto own = inventory_.packages.find(name);
      if (own != inventory_.packages.end() &&
          (own->second.version == version || own->second.version.starts_with(version + "+")))
        left_out.push_back(name);
    }
    Strings lines = split(chosen, '\n');
    std::erase_if(lines, [](const std::string& line) { return line.starts_with("--"); });
    Strings arguments = {"--no-deps", "--compile-bytecode",
                         "--requirements=" + scratch_file("chosen.txt", join(lines, "\n"))};
    for (const std::string& file : users_files()) arguments.push_back("--requirements=" + file);
    require_success(uv_pip("install", arguments, left_out));
  }

  // conda's torch looks for its headers under Python's prefix, which from 3.14 on is the virtual environment.
  void link_conda_headers() const {
    const fs::path prefix = fs::path(build_.python).parent_path().parent_path();
    if (!fs::exists(prefix / "conda-meta")) return;
    for (const char* name : {"include", "targets"}) {
      std::error_code absent;
      for (const fs::directory_entry& entry : fs::directory_iterator(prefix / name, absent)) {
        fs::create_directories(folder_ / name);
        std::error_code taken;
        fs::create_symlink(entry.path(), folder_ / name / entry.path().filename(), taken);
      }
    }
  }

  // Checks the result, and leaves the version behind each module for the drivers, which blame by it.
  void inspect(InstalledRequirements& installed) const {
    const Inventory now = inventory_of(python(), build_.env, names_in(installed.pins));
    for (const auto& [module, origin] : inventory_.framework) {
      const auto seen = now.framework.find(module);
      if (seen != now.framework.end() && seen->second == origin) continue;
      throw RunError(
          seen == now.framework.end()
              ? fmt::format("its {} is not found from a virtual environment; if the interpreter is a "
                            "script that sets variables, give them as 'env'",
                            module)
              : fmt::format("one of them brings a module '{}' of its own, which would hide the one "
                            "under test; leave that package out",
                            module));
    }
    nlohmann::json versions = nlohmann::json::object();
    for (const auto& [name, package] : now.packages) {
      for (const std::string& module : package.modules) versions[module] = package.version;
      const bool is_the_builds =
          inventory_.packages.contains(name) && inventory_.packages.at(name).is_copy_of_a_folder;
      if (package.is_copy_of_a_folder && !is_the_builds)
        installed.notes.push_back(name +
                                  " was copied from its folder once; put -e before it to follow edits");
    }
    write_file(folder_ / "rankdiff-modules.json", versions.dump());
    forget_download_urls(folder_);
  }

  const BuildSource& build_;
  const Inventory& inventory_;
  fs::path folder_;
  std::string uv_;
  Strings under_test_;
  std::map<fs::path, std::string> files_;
  Strings words_;
  SecretUrls urls_;
  TemporaryFolder scratch_;
};

}  // namespace

InstalledRequirements install_requirements(const BuildSource& build, const Inventory& inventory,
                                           const Pins& preferred, const fs::path& folder,
                                           const std::string& uv) {
  return RequirementsInstaller(build, inventory, folder, uv).run(preferred);
}

std::string text_of_pins(const Pins& pins) {
  // An old package may have a version that uv cannot read.
  static const std::regex readable(R"((\d+!)?\d+(\.\d+)*((a|b|rc)\d+)?(\.post\d+)?(\.dev\d+)?(\+[\w.]+)?)");
  std::string text;
  for (const auto& [name, version] : pins) {
    if (std::regex_match(version, readable)) text += fmt::format("{}=={}\n", name, version);
  }
  return text;
}

Pins pins_in(const std::string& text) {
  Pins pins;
  for (const std::string& line : split(text, '\n')) {
    const std::string word = split(line, ' ')[0];
    const std::size_t at = word.find("==");
    if (at != std::string::npos && !mentions(word, "/"))
      pins[split(word.substr(0, at), '[')[0]] = word.substr(at + 2);
  }
  return pins;
}

}  // namespace rankdiff
