rankdiff_library(cuda
  SOURCES device.cpp
  USES rankdiff::reference ${CMAKE_DL_LIBS})
rankdiff_tests(cuda USES rankdiff::cuda)

# The kernels become an image inside the library, which the driver loads. So nothing links a GPU library.
if(RANKDIFF_HAS_CUDA)
  set(image ${CMAKE_CURRENT_BINARY_DIR}/kernels.fatbin)
  set(RANKDIFF_CUDA_TARGETS -gencode=arch=compute_75,code=compute_75 -gencode=arch=compute_90,code=sm_90
      CACHE STRING "nvcc's targets. The driver compiles the PTX for any other GPU.")
  add_custom_command(OUTPUT ${image}
    COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} --fatbin -std=c++20 -O3 --fmad=false --expt-relaxed-constexpr
            $<$<BOOL:${RANKDIFF_WERROR}>:--Werror=all-warnings> -ccbin ${CMAKE_CXX_COMPILER} ${RANKDIFF_CUDA_TARGETS}
            -I${PROJECT_SOURCE_DIR} ${CMAKE_CURRENT_SOURCE_DIR}/kernels.cu -o ${image} -MD -MF ${image}.d
    DEPENDS kernels.cu DEPFILE ${image}.d
    COMMAND_EXPAND_LISTS VERBATIM)
  set_source_files_properties(device.cpp PROPERTIES
    OBJECT_DEPENDS ${image} COMPILE_DEFINITIONS RANKDIFF_KERNEL_IMAGE="${image}")
endif()

if(BUILD_TESTING)
  add_executable(cuda_benchmark benchmark.cpp)
  target_link_libraries(cuda_benchmark PRIVATE rankdiff::cuda fmt::fmt)
endif()
