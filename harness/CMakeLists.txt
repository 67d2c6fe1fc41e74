file(GLOB harness_sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */*.cpp drivers/*/*.cpp)
set(harness_tests ${harness_sources})
list(FILTER harness_tests INCLUDE REGEX "^[a-z]+/[a-z_]+_test[.]cpp$")
# The LibTorch driver's rank is compiled against each build.
list(FILTER harness_sources EXCLUDE REGEX "_test[.]cpp$|^cli/|^fuzz/|libtorch/rank[.]cpp$")
rankdiff_library(harness
  SOURCES ${harness_sources}
  USES rankdiff::cases rankdiff::cuda rankdiff::matrix rankdiff::reports
  PRIVATE Boost::headers nlohmann_json::nlohmann_json Threads::Threads xxhash
  TESTS ${harness_tests} fuzz/targets.cpp)
rankdiff_embed(rankdiff_harness specification_files ../docs/specification.md)
rankdiff_embed(rankdiff_harness torch_script_files drivers/torch/repro_parts.py)
foreach(framework torch paddle)
  file(GLOB python_files CONFIGURE_DEPENDS drivers/python/*.py drivers/${framework}/rankdiff*.py)
  rankdiff_embed(rankdiff_harness ${framework}_driver_files ${python_files})
endforeach()
rankdiff_embed(rankdiff_harness paddle_script_files drivers/paddle/paddle_repro_parts.py)
file(GLOB scanner CONFIGURE_DEPENDS scan/*.py)
rankdiff_embed(rankdiff_harness scanner_files ${scanner})
rankdiff_embed(rankdiff_harness locator_files drivers/native/rankdiff_locate.py)
rankdiff_embed(rankdiff_harness libtorch_driver_files BASE ${PROJECT_SOURCE_DIR}
  drivers/libtorch/calls.h drivers/libtorch/rank.cpp drivers/libtorch/repro_parts.h drivers/libtorch/scope.h
  drivers/native/server.cpp drivers/native/server.h protocol/frame.h)
# The user's machine need not have them.
find_path(JSON_INCLUDE_DIR nlohmann/json.hpp REQUIRED)
file(GLOB_RECURSE json_headers ${JSON_INCLUDE_DIR}/nlohmann/*.hpp)
rankdiff_embed(rankdiff_harness json_header_files BASE ${JSON_INCLUDE_DIR} ${json_headers})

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
rankdiff_bundle(rankdiff)
add_custom_command(OUTPUT pair_covers.cpp COMMAND write_pair_covers pair_covers.cpp DEPENDS write_pair_covers)
target_sources(rankdiff PRIVATE pair_covers.cpp)
target_link_libraries(rankdiff PRIVATE rankdiff::harness CLI11::CLI11)
target_compile_definitions(rankdiff PRIVATE RANKDIFF_VERSION="${PROJECT_VERSION}")
set_target_properties(rankdiff PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
rankdiff_embed(rankdiff shell_files cli/shells/rankdiff.bash cli/shells/rankdiff.fish cli/shells/rankdiff.zsh)

# ci/fuzz builds and runs it.
if(CMAKE_CXX_FLAGS MATCHES fuzzer)
  add_executable(rankdiff_fuzz fuzz/entry.cpp fuzz/targets.cpp ../cmake/static/fmt.cpp)  # clang cannot link GCC's libfmt
  target_link_libraries(rankdiff_fuzz PRIVATE rankdiff::harness -fsanitize=fuzzer)
endif()

# Integration tests drive the program on real builds. `ci/setup --tests` makes the Python that runs them.
if(BUILD_TESTING)
  set(RANKDIFF_TEST_PYTHON ${PROJECT_SOURCE_DIR}/build/tools/bin/python CACHE FILEPATH "A Python with ci/requirements.txt")
  file(GLOB integration_tests CONFIGURE_DEPENDS integration/test_*.py)
  foreach(file IN LISTS integration_tests)
    string(REGEX REPLACE ".*/test_(.*)[.]py" "\\1" name ${file})
    add_test(NAME integration.${name}
             COMMAND ${RANKDIFF_TEST_PYTHON} -B -m pytest -q ${file})
    set_tests_properties(integration.${name} PROPERTIES
                         LABELS integration TIMEOUT 1800 COST 100 ENVIRONMENT RANKDIFF=$<TARGET_FILE:rankdiff>)
  endforeach()
  set_tests_properties(integration.releases PROPERTIES COST 300)

  add_test(NAME integration.gpu COMMAND python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/integration/gpu_tests.py)
  set_tests_properties(integration.gpu PROPERTIES
    LABELS "integration;gpu" TIMEOUT 600 SKIP_RETURN_CODE 77 ENVIRONMENT RANKDIFF=$<TARGET_FILE:rankdiff>)
endif()
