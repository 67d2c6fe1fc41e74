rankdiff_library(model
  SOURCES case_id.cpp condition.cpp likeness.cpp result.cpp text.cpp version.cpp
  USES fmt::fmt
  TESTS model_test.cpp)
