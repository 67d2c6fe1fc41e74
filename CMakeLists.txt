cmake_minimum_required(VERSION 3.21)
project(rankdiff VERSION 0.1.0 LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)

option(RANKDIFF_WERROR "Treat compiler warnings as errors" OFF)
option(RANKDIFF_CUDA "Compile the CUDA kernels if there is a CUDA Toolkit, 12 or later" ON)
option(RANKDIFF_STATIC "Link all libraries but the C library into the program" ON)
option(RANKDIFF_BUNDLES "Compile several files at once; turn it off for an editor" ON)
option(BUILD_TESTING "Build the tests" ON)

# Designated initialisers leave fields at their defaults on purpose. Contraction would change the reference's bits.
add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers -ffp-contract=off)
add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-restrict>)  # GCC 12 sees overlaps in std::string that are not there
if(RANKDIFF_WERROR)
  add_compile_options(-Werror)
endif()

include(cmake/Dependencies.cmake)

if(RANKDIFF_CUDA)
  find_package(CUDAToolkit 12 QUIET)
endif()
if(RANKDIFF_CUDA AND CUDAToolkit_FOUND AND CUDAToolkit_NVCC_EXECUTABLE)
  set(RANKDIFF_HAS_CUDA ON)
endif()

if(BUILD_TESTING)
  enable_testing()
  find_package(GTest REQUIRED)
  find_package(rapidcheck REQUIRED)
  include(GoogleTest)
endif()

include(cmake/Targets.cmake)

add_subdirectory(reference)
add_subdirectory(kernels)
add_subdirectory(kernels/cuda)
add_subdirectory(cases)
add_subdirectory(matrix)
add_subdirectory(reports)
add_subdirectory(harness)
include(cmake/Install.cmake)

# What ci/gpu-bundle packs. It adds their libraries.
if(BUILD_TESTING)
  set_target_properties(cuda_test cuda_benchmark PROPERTIES INSTALL_RPATH $ORIGIN/../lib)
  install(TARGETS rankdiff cuda_test cuda_benchmark COMPONENT gpu-check EXCLUDE_FROM_ALL)
  install(PROGRAMS ci/gpu-check DESTINATION . COMPONENT gpu-check EXCLUDE_FROM_ALL)
  install(FILES ci/gpu-check.toml harness/selftest/integration/gpu_tests.py DESTINATION . COMPONENT gpu-check EXCLUDE_FROM_ALL)
endif()
