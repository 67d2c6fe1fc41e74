rankdiff_library(kernels
  SOURCES casts.cpp gemm.cpp scans.cpp tensors.cpp
  USES rankdiff::reference hwy::hwy)
set_target_properties(rankdiff_kernels PROPERTIES UNITY_BUILD OFF)  # Highway includes each file once for each target
rankdiff_tests(kernels EXCEPT /cuda/jobs_test USES rankdiff::kernels)

if(BUILD_TESTING)
  # ci/every-cast runs it.
  add_executable(every_cast every_cast.cpp)
  target_link_libraries(every_cast PRIVATE rankdiff::kernels)

  find_package(benchmark REQUIRED)
  add_executable(kernels_benchmark benchmark/benchmark.cpp)
  target_link_libraries(kernels_benchmark PRIVATE rankdiff::kernels benchmark::benchmark fmt::fmt)
  target_compile_definitions(kernels_benchmark PRIVATE RANKDIFF_TORCH_SIDE="${CMAKE_CURRENT_SOURCE_DIR}/benchmark/torch_side.py")
endif()
