# A project of its own, which uses an installed rankdiff. Copy the folder anywhere, and:
#   cmake -S . -B build -DTORCH_PYTHON=/path/to/python && cmake --build build && ctest --test-dir build -j 4
cmake_minimum_required(VERSION 3.21)
project(sharded LANGUAGES CXX)
enable_testing()
find_package(rankdiff 0.1 REQUIRED)

# The project's own arithmetic, against the reference library.
add_executable(rows_test rows_test.cpp)
target_link_libraries(rows_test PRIVATE rankdiff::reference)
add_test(NAME rows COMMAND rows_test)

# The calls of torch that the project relies on.
set(TORCH_PYTHON python3 CACHE STRING "An interpreter with torch")
rankdiff_add_tests(
  PYTHON "installed=${TORCH_PYTHON}"
  SELECT collective/op=all_gather/dtype=f32 to_local
  WORLDS 2 4)
