rankdiff_library(reports
  SOURCES analysis.cpp blame.cpp bug_report.cpp clusters.cpp grouping.cpp layers.cpp run.cpp sarif.cpp
          separation.cpp store.cpp terminal.cpp
          verdict.cpp wording.cpp
  USES rankdiff::model
  PRIVATE nlohmann_json::nlohmann_json
  TESTS analysis_test.cpp grouping_test.cpp store_test.cpp)
