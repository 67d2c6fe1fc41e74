#include "harness/triage/source_reader.h"

#include <nlohmann/json.hpp>

#include "harness/drivers/interpreter.h"
#include "matrix/os/process.h"

namespace rankdiff {

Files source_reader_files();

namespace {

nlohmann::json ask_about(const SourceTree& source, nlohmann::json request, const std::string& python) {
  request.update({{"root", source.root}, {"parts", source.parts}});
  const TemporaryFolder folder;
  const fs::path question = folder.path() / "request.json";
  const fs::path answer = folder.path() / "answer.json";
  write_files(folder.path(), source_reader_files());
  write_file(question, request.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace));
  Strings command = python_command(python, folder.path() / "rankdiff_source.py");
  command.insert(command.begin() + 1, {"-I", "-S"});  // it needs only the standard library
  command.insert(command.end(), {question.string(), answer.string()});
  const Finished finished = run_to_end(command);
  if (!finished.succeeded) throw RunError("the source could not be read: " + last_line(finished.output));
  return nlohmann::json::parse(read_file(answer));
}

}  // namespace

const std::vector<SourceChange>& SourceReader::changes(const SourceTree& trusted,
                                                       const SourceTree& candidate) {
  const std::lock_guard lock(mutex_);
  const std::pair roots(trusted.root, candidate.root);
  if (changes_.contains(roots) || trusted.root == candidate.root) return changes_[roots];
  std::vector<SourceChange> found;
  for (const nlohmann::json& entry :
       ask_about(candidate, {{"ask", "changed"}, {"trusted_root", trusted.root}}, python_))
    found.push_back(
        {entry.at("file"), entry.at("name"), entry.at("line"), entry.at("changed_lines"), entry.at("diff")});
  return changes_[roots] = std::move(found);
}

std::map<std::string, std::string> SourceReader::reached(const SourceTree& source, const Strings& calls,
                                                         const Strings& entered) const {
  return ask_about(source, {{"ask", "reached"}, {"calls", calls}, {"entered", entered}}, python_);
}

}  // namespace rankdiff
