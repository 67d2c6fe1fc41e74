rankdiff_library(reports
  SOURCES analysis.cpp grouping.cpp run.cpp store.cpp terminal.cpp verdict.cpp
  USES rankdiff::model
  PRIVATE nlohmann_json::nlohmann_json
  TESTS analysis_test.cpp store_test.cpp)
