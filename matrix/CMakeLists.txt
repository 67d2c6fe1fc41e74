rankdiff_library(matrix FOLDER .
  USES rankdiff::model
  PRIVATE Boost::filesystem Threads::Threads tomlplusplus::tomlplusplus)
rankdiff_tests(matrix USES rankdiff::matrix)
