#include "matrix/builds/python_support.h"

#include "matrix/os/interrupt.h"

namespace rankdiff {

PythonSupport::PythonSupport(BuildSpec spec, fs::path answers,
                             std::function<Resolution(const BuildSpec&)> resolve)
    : spec_(std::move(spec)), answers_(std::move(answers)), resolve_(std::move(resolve)) {}

std::optional<Resolution> PythonSupport::resolved_with(const std::string& python) {
  const auto [entry, is_new] = resolutions_.try_emplace(python);
  if (!is_new) return entry->second;
  BuildSpec spec = spec_;
  spec.python = python;
  try {
    entry->second = resolve_(spec);
  } catch (const RunError&) {
    throw_if_interrupted();
  }
  return entry->second;
}

std::string PythonSupport::preferred() { return resolved_with("").value_or(Resolution{}).python; }

bool PythonSupport::supports(const std::string& python) {
  if (fs::exists(answers_ / python)) return read_file(answers_ / python) == "yes";
  const std::optional<Resolution> own = resolved_with("");
  if (!own) return false;  // the source may only be away, so this is not kept
  const std::optional<Resolution> other = own->python == python ? own : resolved_with(python);
  const bool answer = other && other->versions == own->versions;
  fs::create_directories(answers_);
  write_file(answers_ / python, answer ? "yes" : "no");
  return answer;
}

}  // namespace rankdiff
