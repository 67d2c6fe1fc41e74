set(json nlohmann_json::nlohmann_json)
# The LibTorch driver's rank is compiled against each build.
rankdiff_library(drivers FOLDER drivers EXCEPT libtorch/rank[.]cpp$
  USES rankdiff::generate rankdiff::cuda rankdiff::matrix PRIVATE ${json} Threads::Threads)
rankdiff_library(judge FOLDER judge USES rankdiff::core PRIVATE xxhash)
rankdiff_library(exec FOLDER exec
  USES rankdiff::drivers rankdiff::judge rankdiff::known rankdiff::store PRIVATE Boost::headers ${json})
rankdiff_library(triage FOLDER triage USES rankdiff::exec rankdiff::shrink rankdiff::analysis PRIVATE ${json})
rankdiff_library(tools FOLDER tools USES rankdiff::exec PRIVATE ${json})
rankdiff_library(session FOLDER session USES rankdiff::triage rankdiff::tools rankdiff::dashboard PRIVATE ${json})
target_compile_definitions(rankdiff_session PUBLIC RANKDIFF_VERSION="${PROJECT_VERSION}")
add_custom_command(OUTPUT pair_covers.cpp COMMAND write_pair_covers pair_covers.cpp DEPENDS write_pair_covers)
target_sources(rankdiff_session PRIVATE pair_covers.cpp)
rankdiff_tests(harness EXCEPT nccl/api_test USES rankdiff::session)
if(BUILD_TESTING)
  target_sources(harness_test PRIVATE selftest/fuzz/targets.cpp)
endif()

rankdiff_embed(rankdiff_tools specification_files ../docs/specification.md)
foreach(framework torch paddle)
  file(GLOB python_files CONFIGURE_DEPENDS drivers/python/*.py drivers/${framework}/*.py)
  rankdiff_embed(rankdiff_drivers ${framework}_driver_files ${python_files})
  file(GLOB programs CONFIGURE_DEPENDS drivers/${framework}/programs/*.py)
  rankdiff_embed(rankdiff_drivers ${framework}_programs ${programs})
endforeach()
file(GLOB defect_scripts CONFIGURE_DEPENDS drivers/torch/defects/*.py)
rankdiff_embed(rankdiff_drivers torch_defect_scripts ${defect_scripts})
file(GLOB script_writer CONFIGURE_DEPENDS drivers/script/*.py)
rankdiff_embed(rankdiff_drivers script_writer_files ${script_writer})
file(GLOB scanner CONFIGURE_DEPENDS tools/scan/*.py)
rankdiff_embed(rankdiff_tools scanner_files ${scanner})
file(GLOB source_reader CONFIGURE_DEPENDS triage/source/*.py)
rankdiff_embed(rankdiff_triage source_reader_files ${source_reader})
rankdiff_embed(rankdiff_drivers locator_files drivers/native/rankdiff_locate.py)
rankdiff_embed(rankdiff_drivers libtorch_driver_files BASE ${PROJECT_SOURCE_DIR}
  drivers/libtorch/calls.h drivers/libtorch/rank.cpp drivers/libtorch/repro_parts.h drivers/libtorch/scope.h
  drivers/native/server.cpp drivers/native/server.h drivers/frame.h)
# The user's machine need not have them.
find_path(JSON_INCLUDE_DIR nlohmann/json.hpp REQUIRED)
file(GLOB_RECURSE json_headers ${JSON_INCLUDE_DIR}/nlohmann/*.hpp)
rankdiff_embed(rankdiff_drivers json_header_files BASE ${JSON_INCLUDE_DIR} ${json_headers})

if(BUILD_TESTING AND RANKDIFF_HAS_CUDA)
  find_path(NCCL_INCLUDE_DIR nccl.h HINTS ${CUDAToolkit_INCLUDE_DIRS})
  find_library(NCCL_LIBRARY nccl HINTS ${CUDAToolkit_LIBRARY_DIR})
  find_library(CUDA_STUB cuda PATHS ${CUDAToolkit_LIBRARY_DIR}/stubs NO_DEFAULT_PATH)
  if(NCCL_INCLUDE_DIR AND NCCL_LIBRARY AND CUDA_STUB)
    file(STRINGS ${NCCL_INCLUDE_DIR}/nccl.h has_every_call REGEX ncclAlltoAll)  # 2.28 or later
  endif()
  if(has_every_call)
    target_sources(harness_test PRIVATE drivers/nccl/api_test.cpp)
    target_include_directories(harness_test SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS} ${NCCL_INCLUDE_DIR})
    set_source_files_properties(drivers/nccl/api_test.cpp PROPERTIES
      COMPILE_DEFINITIONS "RANKDIFF_CUDA_STUB=\"${CUDA_STUB}\";RANKDIFF_NCCL_LIBRARY=\"${NCCL_LIBRARY}\"")
  endif()
endif()

file(GLOB command_line CONFIGURE_DEPENDS cli/*.cpp)
add_executable(rankdiff ${command_line})
rankdiff_unity(rankdiff)
set_source_files_properties(cli/main.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)  # CLI11 is slow to compile
target_link_libraries(rankdiff PRIVATE rankdiff::session CLI11::CLI11)
set_target_properties(rankdiff PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
rankdiff_embed(rankdiff shell_files cli/shells/rankdiff.bash cli/shells/rankdiff.fish cli/shells/rankdiff.zsh)

# ci/fuzz builds and runs it.
if(CMAKE_CXX_FLAGS MATCHES fuzzer)
  add_executable(rankdiff_fuzz selftest/fuzz/entry.cpp selftest/fuzz/targets.cpp ../cmake/static/fmt.cpp)  # clang cannot link GCC's libfmt
  target_link_libraries(rankdiff_fuzz PRIVATE rankdiff::session -fsanitize=fuzzer)
endif()

# Integration tests drive the program on real builds. `ci/setup --tests` makes the Python that runs them.
if(BUILD_TESTING)
  add_subdirectory(selftest/stand_in)
  set(RANKDIFF_TEST_PYTHON ${PROJECT_SOURCE_DIR}/build/tools/bin/python CACHE FILEPATH "A Python with ci/requirements.txt")
  file(GLOB integration_tests CONFIGURE_DEPENDS selftest/integration/test_*.py)
  foreach(file IN LISTS integration_tests)
    string(REGEX REPLACE ".*/test_(.*)[.]py" "\\1" name ${file})
    add_test(NAME integration.${name}
             COMMAND ${RANKDIFF_TEST_PYTHON} -B -m pytest -q --durations=3 ${file})
    set_tests_properties(integration.${name} PROPERTIES
                         LABELS integration TIMEOUT 1800 COST 100 ENVIRONMENT RANKDIFF=$<TARGET_FILE:rankdiff>)
  endforeach()
  set_tests_properties(integration.releases PROPERTIES COST 300)

  add_test(NAME integration.gpu COMMAND python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/selftest/integration/gpu_tests.py)
  set_tests_properties(integration.gpu PROPERTIES
    LABELS "integration;gpu" TIMEOUT 600 SKIP_RETURN_CODE 77 ENVIRONMENT RANKDIFF=$<TARGET_FILE:rankdiff>)
endif()
