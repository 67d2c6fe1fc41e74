// What the page knows of a run before it loads the results.
#pragma once

#include <filesystem>

#include "reports/store/run.h"

namespace rankdiff {

using ReproFiles = std::map<std::string, std::string>;  // texts, by path within the run directory

// The scripts and bug reports that the findings name. A run may come from anywhere and a site is published,
// so only plain files directly in repro/ are read.
ReproFiles repro_files(const Run& run, const std::filesystem::path& folder);

// report.json with the verdict, each finding's standing, each cell's tiles, and the files.
std::string run_data(const Run& run, const ReproFiles& files);

}  // namespace rankdiff
