rankdiff_library(reference
  SOURCES arithmetic.cpp collective.cpp dist_tensor.cpp float8.cpp float8_linear.cpp format.cpp local_view.cpp mesh.cpp module.cpp
          placement.cpp redistribute.cpp reduction.cpp tensor.cpp tensor_cores.cpp training.cpp
  TESTS collective_test.cpp dist_tensor_test.cpp float8_test.cpp format_test.cpp reduction_test.cpp tensor_cores_test.cpp
        module_test.cpp training_test.cpp)
