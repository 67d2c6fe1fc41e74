# A test double of libcuda and libnccl, for ci/gpu-rehearsal. It is never installed.
add_library(stand_in_cuda SHARED cuda.cpp)
add_library(stand_in_nccl SHARED arithmetic.cpp launch.cpp links.cpp nccl.cpp)
target_include_directories(stand_in_cuda PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(stand_in_nccl PRIVATE stand_in_cuda)
rankdiff_unity(stand_in_nccl)
set_target_properties(stand_in_cuda PROPERTIES OUTPUT_NAME cuda SOVERSION 1)
set_target_properties(stand_in_nccl PROPERTIES OUTPUT_NAME nccl SOVERSION 2)
set_target_properties(stand_in_cuda stand_in_nccl PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/stand-in)
