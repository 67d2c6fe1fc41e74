rankdiff_library(harness
  SOURCES drivers/driver.cpp drivers/torch/collective_program.cpp drivers/torch/dtensor_program.cpp drivers/torch/torch.cpp
          judge/compare.cpp judge/digest.cpp judge/judge.cpp judge/symptom.cpp
          protocol/messages.cpp
          runner/case_runner.cpp runner/progress.cpp runner/scheduler.cpp
          supervisor/channels.cpp supervisor/fork_server.cpp supervisor/rank_group.cpp
  USES rankdiff::cases rankdiff::matrix rankdiff::reports
  PRIVATE Boost::headers nlohmann_json::nlohmann_json Threads::Threads xxhash
  TESTS judge/judge_test.cpp)
rankdiff_embed(rankdiff_harness torch_driver_files
  drivers/torch/rankdiff_rank.py drivers/torch/rankdiff_server.py drivers/torch/rankdiff_tensors.py
  drivers/torch/rankdiff_wire.py)

add_executable(rankdiff cli/builds.cpp cli/diff.cpp cli/doctor.cpp cli/list.cpp cli/main.cpp cli/run.cpp cli/start.cpp)
target_link_libraries(rankdiff PRIVATE rankdiff::harness CLI11::CLI11)
target_compile_definitions(rankdiff PRIVATE RANKDIFF_VERSION="${PROJECT_VERSION}")
set_target_properties(rankdiff PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
install(TARGETS rankdiff)
