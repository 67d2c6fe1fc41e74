file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp */*.cpp)
list(FILTER sources EXCLUDE REGEX "^model/|^write_pair_covers")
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

add_executable(write_pair_covers write_pair_covers.cpp)
target_link_libraries(write_pair_covers PRIVATE rankdiff::cases)
