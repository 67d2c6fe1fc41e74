// Reads known defects: those that ship with rankdiff, and the user's files. docs/known.md has the format.
#pragma once

#include "cases/known/defects.h"

namespace rankdiff {

const std::vector<KnownDefect>& shipped_defects();

struct DefectFile {
  std::string name;
  std::string toml;
  bool waives = false;
};

struct DefectList {
  std::vector<KnownDefect> defects;  // in force: the user's, and then the shipped ones
  Strings notes;                     // on entries that have expired
};

// `today` is a date such as 2027-01-31. Throws UsageError, naming the file and the line.
DefectList load_defects(const std::vector<DefectFile>& files, const std::string& today);

}  // namespace rankdiff
