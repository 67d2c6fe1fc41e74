rankdiff_library(matrix FOLDER .
  USES rankdiff::model
  PRIVATE Boost::filesystem nlohmann_json::nlohmann_json Threads::Threads tomlplusplus::tomlplusplus)
rankdiff_tests(matrix USES rankdiff::matrix)
