// Builds, and the cells of the matrix: one build, driver, backend and world size each.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cases/model/condition.h"

namespace rankdiff {

// A function of the framework that the user's code has replaced.
struct Replacement {
  std::string name;
  std::string place;     // of the user's function: "FILE:LINE"
  std::string upstream;  // a hash of the source of the function that it replaces, if that was found
};

// Where a build keeps the Python source of its distributed code.
struct SourceTree {
  std::string root;  // the folder that holds the package
  Strings parts;     // files and folders below it: "torch/distributed"
};

// What the ranks record of that source while they run.
struct Tracing {
  bool functions = false;   // each reply names the functions that the rank has entered for the first time
  std::string lines_file;   // if set, the ranks add each line to this file when they first run it
  bool with_lines = false;  // the replies name lines too, where the build's Python can tell at little cost
};

struct Build {
  std::string label;  // unique within a run
  std::string version;
  std::string commit;
  std::string python_version;
  bool gates = false;                           // whether its results decide the exit code
  std::string problem;                          // why it could not be used, if so
  std::map<std::string, std::string> packages;  // the versions of what it has beside the framework
  std::string stock_of;                         // set if it is the build of this label, without the patches
  std::vector<Replacement> replacements;
  std::map<std::string, std::string> dependencies;  // the versions of the packages that the framework imports
  std::string installation;                         // a fingerprint of where the build lies, and of its files
  std::string loaded_code;                          // a fingerprint of the user's modules that it imported
  // The overloads that DTensor has a rule for, as "aten.topk.default"; null if the build lists none. They are
  // shared, since builds are often copied.
  std::shared_ptr<const Strings> sharding_rules;
  SourceTree source;  // it is not stored, so only a build that is at hand has one

  // "2.14.1", "2.14.1 with torchao 0.18.0"
  [[nodiscard]] std::string versions() const {
    std::string text = version;
    for (const auto& [name, number] : packages) text.append(" with ").append(name).append(" ").append(number);
    return text;
  }
};

// What a cell's results were computed on.
struct Evidence {
  std::string kind = "cpu";  // or "gpus", "shared_gpu", "not_run"
  std::string device;
  std::string driver;  // NVIDIA's
  std::string nccl;    // the version of the library that was loaded
  int hosts = 1;       // that its ranks were spread over
};

// Why a cell could not start, where that is itself something to report.
struct Fault {
  std::string title;
  std::string symptom;
  std::string detail;
};

// The cells of a source scan have this driver. Their results are names, and their findings come from the
// scan.
inline constexpr const char* kScan = "scan";

struct Cell {
  Build build;
  std::string driver;
  std::string backend;
  int world = 1;
  bool required = true;  // whether skipping it leaves requested work undone
  std::string skip_reason;
  Evidence evidence;
  std::optional<Fault> fault;
  std::string sharing;  // how its ranks share a GPU, if they do
  Tracing tracing;      // it is not stored

  // Whether its results come from a test double of CUDA and NCCL.
  [[nodiscard]] bool on_stand_in() const { return evidence.kind == "stand_in"; }
  // Whether the results of the two may be compared or pooled. A stand-in never speaks for a GPU.
  [[nodiscard]] bool is_comparable_with(const Cell& other) const {
    return world == other.world && backend == other.backend && driver == other.driver &&
           (on_stand_in() == other.on_stand_in() || evidence.kind == "not_run" ||
            other.evidence.kind == "not_run");
  }
  [[nodiscard]] bool on_gpu() const { return backend == "nccl"; }
  // The cells with the same text here are served by one process.
  [[nodiscard]] std::string server() const { return build.label + "/" + driver; }
  // What is true of a case here.
  [[nodiscard]] Traits with_traits(Traits traits) const {
    traits["backend"] = backend;
    traits["driver"] = driver;
    return traits;
  }

  // What results are paired by, together with the case.
  [[nodiscard]] std::string setting() const { return driver + "/" + backend + "/w" + std::to_string(world); }
  [[nodiscard]] std::string id() const { return build.label + "/" + setting(); }
};

}  // namespace rankdiff
