rankdiff_library(harness
  SOURCES bisect/candidates.cpp bisect/search.cpp
          drivers/driver.cpp drivers/torch/collective_program.cpp drivers/torch/dtensor_program.cpp
          drivers/torch/float8_program.cpp drivers/torch/literals.cpp drivers/torch/script.cpp drivers/torch/torch.cpp
          explain/explain.cpp
          judge/compare.cpp judge/digest.cpp judge/judge.cpp judge/models.cpp judge/order.cpp judge/symptom.cpp
          protocol/messages.cpp
          runner/case_runner.cpp runner/progress.cpp runner/scheduler.cpp
          supervisor/channels.cpp supervisor/fork_server.cpp supervisor/rank_group.cpp
          triage/lab.cpp triage/shrink.cpp triage/triage.cpp
  USES rankdiff::cases rankdiff::matrix rankdiff::reports
  PRIVATE Boost::headers nlohmann_json::nlohmann_json Threads::Threads xxhash
  TESTS bisect/search_test.cpp explain/explain_test.cpp judge/judge_test.cpp judge/models_test.cpp triage/shrink_test.cpp)
rankdiff_embed(rankdiff_harness specification_files ../docs/specification.md)
rankdiff_embed(rankdiff_harness torch_script_files drivers/torch/repro_parts.py)
rankdiff_embed(rankdiff_harness torch_driver_files
  drivers/torch/rankdiff_rank.py drivers/torch/rankdiff_server.py drivers/torch/rankdiff_tensors.py
  drivers/torch/rankdiff_wire.py)

add_executable(rankdiff cli/bisect.cpp cli/builds.cpp cli/diff.cpp cli/doctor.cpp cli/explain.cpp cli/known.cpp cli/list.cpp
               cli/main.cpp cli/output_folder.cpp cli/repro_folder.cpp cli/run.cpp cli/start.cpp)
target_link_libraries(rankdiff PRIVATE rankdiff::harness CLI11::CLI11)
target_compile_definitions(rankdiff PRIVATE RANKDIFF_VERSION="${PROJECT_VERSION}")
set_target_properties(rankdiff PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
install(TARGETS rankdiff)

# Integration tests drive the program on real builds. `ci/setup --tests` makes the Python that runs them.
if(BUILD_TESTING)
  set(RANKDIFF_TEST_PYTHON ${PROJECT_SOURCE_DIR}/build/tools/bin/python CACHE FILEPATH "A Python with ci/requirements.txt")
  foreach(name bisect builds defects errors findings float8 known preloads releases repro supervision)
    add_test(NAME integration.${name}
             COMMAND ${RANKDIFF_TEST_PYTHON} -B -m pytest -q ${CMAKE_CURRENT_SOURCE_DIR}/integration/test_${name}.py)
    set_tests_properties(integration.${name} PROPERTIES
                         LABELS integration TIMEOUT 1800 COST 100 ENVIRONMENT RANKDIFF=$<TARGET_FILE:rankdiff>)
  endforeach()
  set_tests_properties(integration.releases PROPERTIES COST 300)
endif()
