// The text of report.json, and of the lines of results.jsonl. reports/schemas/ describes both.
#pragma once

#include "reports/store/run.h"

namespace rankdiff {

inline constexpr int kReportSchema = 1;

struct StoredReport {
  Run run;                                 // without results
  std::vector<std::size_t> result_counts;  // by cell
};

std::string report_of(const Run& run);
std::string line_of(const Result& result);

// Both throw an exception that says what is wrong.
StoredReport parse_report(const std::string& text);
Result parse_line(const std::string& line);

bool is_whole_line(const std::string& line);

}  // namespace rankdiff
