rankdiff_library(matrix
  SOURCES build_cache.cpp build_source.cpp build_spec.cpp cells.cpp config.cpp config_file.cpp files.cpp first_config.cpp
          install_conda.cpp install_uv.cpp interrupt.cpp newest.cpp process.cpp project.cpp
  USES rankdiff::model
  PRIVATE Boost::filesystem Threads::Threads tomlplusplus::tomlplusplus
  TESTS build_spec_test.cpp cells_test.cpp config_test.cpp project_test.cpp)
