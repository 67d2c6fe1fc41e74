#include "harness/session/slurm/task.h"

#include <nlohmann/json.hpp>

namespace rankdiff {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Share, index, count)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Task, backend, world, share, baseline, locations)

void write_task(const Task& task) { write_file(task.file(), nlohmann::json(task).dump()); }

Task read_task(const fs::path& file) {
  Task task = nlohmann::json::parse(read_file(file));
  task.folder = file.parent_path() / file.stem();
  return task;
}

}  // namespace rankdiff
