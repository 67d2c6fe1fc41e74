// A run in memory: its cells, their results, and what was found.
#pragma once

#include <array>
#include <map>
#include <string>
#include <vector>

#include "cases/model/cell.h"
#include "cases/model/finding.h"
#include "cases/model/investigation.h"
#include "reports/store/results.h"

namespace rankdiff {

using Counts = std::array<std::size_t, kStatusNames.size()>;

struct CellResults {
  Cell cell;
  Results results;

  [[nodiscard]] Counts counts() const;
  // Nothing if the case is not there, or was skipped.
  [[nodiscard]] std::optional<Result> ran(const std::string& case_id) const;
  [[nodiscard]] bool ran_anything() const { return counts().back() < results.size(); }
};

// What a scan of the user's source gave, beside the results in its cells.
struct Scan {
  std::size_t files = 0;
  std::size_t unresolved = 0;  // uses
  Strings skipped;             // "FILE: REASON"
  Strings calls;               // the bare names that may be torch's
  std::vector<Finding> findings;
};

struct Policy {
  bool strict = false;
  Strings fail_on;  // further kinds of finding, by name
};

// What `merge` needs to know of a run that took a part of its selection.
struct RunShard {
  std::uint64_t index = 1;  // from 1
  std::uint64_t count = 1;
  std::string whole;  // `Run::request`, had it taken everything
  std::string scope;  // a fingerprint of the world sizes, backends and drivers asked for
  Strings preloads;
  Strings patches;
};

// How many of a build's sharding rules the cases exercised. Operators go by their names: "aten.topk".
struct RuleCoverage {
  std::string build;          // its label
  std::size_t operators = 0;  // that have a rule
  Strings unexercised;
  Strings new_without_case;  // those that the trusted build has no rule for, and that no case dispatched

  [[nodiscard]] std::size_t exercised() const { return operators - unexercised.size(); }
};

// A function of the candidate's distributed code that the trusted build lacks, or has in another form.
struct ChangedFunction {
  std::string file;
  std::string name;
  int line = 1;              // that of its first decorator, if it has one
  std::string reached_from;  // what leads to it from the user's cases or source, if anything does

  // As `Result::entered` names it.
  [[nodiscard]] std::string place() const { return file + ":" + std::to_string(line); }
};

// How much of the change from the trusted build to the candidate the cases entered.
struct ChangeCoverage {
  std::string build;  // the labels of the two
  std::string trusted;
  std::string trusted_version;  // with its commit, by which `diff` knows it in another run
  std::string not_checked;      // why their sources were not compared, if so
  std::size_t changed = 0;
  std::vector<ChangedFunction> missed;  // by file, after those that the user's code reaches

  [[nodiscard]] std::size_t entered() const { return changed - missed.size(); }
};

// One defect through the builds of a run.
struct DefectHistory {
  std::size_t finding = 0;  // the position in the run of its finding on the last build that has it
  Strings states;           // for each build: "present", "absent" or "untested"
  std::string began;        // a label or a release; empty if it is older than all that is known
  std::string fixed;
  std::string way_round;  // the nearest case that passes where it is present
  std::string change;     // how that differs from its smallest case
  std::vector<Strings> needs;
};

// The flags that it takes to run one of a run's cases again as the run did.
struct RunFlags {
  std::map<std::string, Strings> builds;  // by label
  Strings conditions;                     // for `run` and `bisect`
  Strings only_for_run;
  std::string releases;      // for `bisect --releases`, if every build is a release from one index
  bool needs_out = false;    // whether the config file would send another run to the same folder or history
  bool needs_world = false;  // whether it may rule out a world size
};

struct Run {
  std::string program_version;
  int specification = 0;  // its revision
  std::string request;    // a fingerprint of the cases and preloads asked for
  bool complete = false;
  std::vector<CellResults> cells;  // those of one build stand together
  std::vector<Finding> findings;
  Strings not_run;  // requested work that was left undone, one reason a line
  Strings caveats;  // where a comparison says less than it seems to

  std::vector<Investigation> investigations;
  bool named = false;   // whether the user picked the cases, by selector or by id
  Strings entry_notes;  // on known defects that are stale, over-broad or expired

  Strings patch_notes;  // on what the user's patches cure, and on what changed under them
  std::optional<Scan> scan;

  std::string started;           // "2026-01-31T02:00:00Z"; early runs did not record it
  std::optional<Policy> policy;  // the one that it ended under

  std::optional<RunShard> shard;
  Strings missing_shards;  // of a merged run, as "2/4"

  std::map<std::string, int> revisions;  // of each suite's rules, where that is not the first
  std::string judged_against;            // a fingerprint of the baseline and the policy

  std::vector<RuleCoverage> rule_coverage;  // of each build that ran operators
  std::optional<ChangeCoverage> coverage;   // if there is a trusted build
  std::vector<DefectHistory> defects;       // if there are several builds
  RunFlags flags;
  std::string rerun;        // the command that runs the cases behind its new findings, if it has any
  double searched_for = 0;  // seconds; of shards, the longest
  std::map<std::string, std::string> machine;  // for bug reports: "OS", "Libc version", "CPU"

  [[nodiscard]] int revision_of(const std::string& suite) const;

  // Without those that only stand beside a patched one.
  [[nodiscard]] std::vector<Build> builds() const;
  // Those that gate, or else the last.
  [[nodiscard]] std::vector<Build> deciding_builds() const;
  // The same cell without the patches, or null.
  [[nodiscard]] const CellResults* stock_cell(const Cell& cell) const;

  // Drops the cells of every other build. Those that are left gate.
  void keep_deciding_builds();

  // Null if there is none.
  [[nodiscard]] const CellResults* cell(const std::string& id) const;
};

}  // namespace rankdiff
