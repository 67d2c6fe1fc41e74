rankdiff_library(reference
  SOURCES arithmetic.cpp collective.cpp dist_tensor.cpp format.cpp local_view.cpp mesh.cpp placement.cpp
          redistribute.cpp reduction.cpp tensor.cpp
  TESTS collective_test.cpp dist_tensor_test.cpp format_test.cpp reduction_test.cpp)
