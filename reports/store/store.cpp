#include "reports/store/store.h"

#include <fmt/core.h>

#include <algorithm>

#include "cases/model/error.h"
#include "reports/store/draft.h"

namespace rankdiff {
namespace {

namespace fs = std::filesystem;

std::string all_of_file(std::istream& file) { return {std::istreambuf_iterator<char>(file), {}}; }

void read_results(std::istream& file, Run& run, std::size_t& line_number) {
  std::map<std::string, CellResults*> cells;
  for (CellResults& entry : run.cells) cells[entry.cell.id()] = &entry;
  for (std::string line; std::getline(file, line);) {
    ++line_number;
    if (last_line(line).empty() || (file.eof() && !run.complete && !is_whole_line(line))) continue;
    Result result = parse_line(line);
    if (!cells.contains(result.cell))
      throw UsageError(fmt::format("{} has no cell '{}'", kReportFile, result.cell));
    CellResults& entry = *cells[result.cell];
    entry.results.put(std::move(result));
  }
}

}  // namespace

bool holds_only_a_beginning(const fs::path& folder) {
  const auto is_ours = [](const fs::directory_entry& entry) {
    const fs::path name = entry.path().filename();
    return name == kReportFile || name == draft_of(kReportFile) || name == draft_of(kResultsFile);
  };
  if (!std::ranges::all_of(fs::directory_iterator(folder), is_ours)) return false;
  std::ifstream report(folder / kReportFile);
  try {
    return !report || !parse_report(all_of_file(report)).run.complete;
  } catch (const std::exception&) {
    return false;
  }
}

bool holds_a_run(const fs::path& folder) {
  return fs::exists(folder / kReportFile) && fs::exists(folder / kResultsFile);
}

Run load_run(const fs::path& folder) {
  std::ifstream report_file(folder / kReportFile);
  std::ifstream results_file(folder / kResultsFile);
  if (!report_file || !results_file) {
    throw UsageError(fmt::format("'{}' is not a run directory: it has no readable {}", folder.string(),
                                 report_file ? kResultsFile : kReportFile));
  }
  std::size_t line = 0;
  try {
    StoredReport stored = parse_report(all_of_file(report_file));
    Run& run = stored.run;
    read_results(results_file, run, line);
    for (std::size_t i = 0; run.complete && i < run.cells.size(); ++i) {
      if (run.cells[i].results.size() < stored.result_counts[i])
        throw UsageError("it ends before all the results of " + run.cells[i].cell.id());
    }
    return std::move(run);
  } catch (const std::exception& error) {
    const std::string where = line == 0 ? (folder / kReportFile).string()
                                        : fmt::format("{}:{}", (folder / kResultsFile).string(), line);
    throw UsageError(fmt::format("cannot read {}: {}", where, error.what()));
  }
}

// The larger file is written first, so that a full disk finds the folder as it was.
RunWriter::RunWriter(fs::path folder, const Run& run) : folder_(std::move(folder)) {
  DraftFile results(folder_ / kResultsFile, [&](std::ostream& file) {
    for (const CellResults& entry : run.cells) {
      for (const auto& [id, result] : entry.results) file << line_of(result);
    }
  });
  write_report(run);
  results.replace_original();
  results_.rdbuf()->pubsetbuf(nullptr, 0);  // a buffer would repeat a line that failed half-way
  results_.open(folder_ / kResultsFile, std::ios::app);
}

void RunWriter::append(const Result& result) {
  check_written(results_ << line_of(result) << std::flush, folder_ / kResultsFile);
}

std::uintmax_t RunWriter::length() const { return fs::file_size(folder_ / kResultsFile); }

void RunWriter::read_back(Run& run, std::uintmax_t from) const {
  std::ifstream file(folder_ / kResultsFile);
  if (!file.seekg(static_cast<std::streamoff>(from)))
    throw RunError(fmt::format("cannot read {} again", (folder_ / kResultsFile).string()));
  std::size_t line = 0;
  read_results(file, run, line);
}

void RunWriter::write_report(const Run& run) const { replace_file(folder_ / kReportFile, report_of(run)); }

}  // namespace rankdiff
