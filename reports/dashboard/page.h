// Puts the page together from page.html, styles/ and scripts/. Each function throws RunError if it cannot
// write.
#pragma once

#include <filesystem>

#include "reports/store/run.h"

namespace rankdiff {

// The run directory's index.html, which holds everything that it shows.
void write_dashboard(const Run& run, const std::filesystem::path& folder);

// A site's index.html, which holds the trend and loads a night when it is asked for.
void write_site_page(const std::string& trend, const std::filesystem::path& site);

// What that page loads for the run that is stored in `folder`. The night's id is the name of `night`.
void write_night(const Run& run, const std::filesystem::path& folder, const std::filesystem::path& night);

// The files that `write_night` wrote in this folder, with run.js first. None if it is not such a folder.
Strings files_of_night(const std::filesystem::path& night);

}  // namespace rankdiff
