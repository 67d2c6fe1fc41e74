file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp */*.cpp)
list(FILTER sources EXCLUDE REGEX "^model/")
set(tests ${sources})
list(FILTER tests INCLUDE REGEX "_test[.]cpp$")
list(FILTER sources EXCLUDE REGEX "_test[.]cpp$")
rankdiff_library(cases
  SOURCES ${sources}
  USES rankdiff::kernels rankdiff::reference rankdiff::model
  PRIVATE tomlplusplus::tomlplusplus
  TESTS ${tests})
file(GLOB known_defects CONFIGURE_DEPENDS known/*.toml)
rankdiff_embed(rankdiff_cases known_defect_files ${known_defects})
