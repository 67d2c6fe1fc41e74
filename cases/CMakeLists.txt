rankdiff_library(model FOLDER model USES fmt::fmt)
rankdiff_library(core FOLDER core USES rankdiff::kernels rankdiff::model)
rankdiff_library(suites FOLDER suites USES rankdiff::core)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS suites/catalog.txt)
file(STRINGS suites/catalog.txt suites REGEX "^[a-z]")
list(JOIN suites "_suite(), " suite_calls)
file(CONFIGURE OUTPUT suites.cpp CONTENT [[
#include "cases/suites/catalog.h"
namespace rankdiff {
Suite ${suite_calls}_suite();
const std::vector<Suite>& suites() {
  static const std::vector<Suite> all = {${suite_calls}_suite()};
  return all;
}
}
]])
target_sources(rankdiff_suites PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/suites.cpp)
set_source_files_properties(${CMAKE_CURRENT_BINARY_DIR}/suites.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
rankdiff_embed(rankdiff_suites suite_tables ${CMAKE_CURRENT_SOURCE_DIR}/suites/operator/operators.txt
               ${CMAKE_CURRENT_SOURCE_DIR}/suites/sequence/steps.txt)
rankdiff_library(generate FOLDER generate EXCEPT write_pair_covers[.]cpp USES rankdiff::suites)
rankdiff_embed(rankdiff_generate smoke_choice_files ${CMAKE_CURRENT_SOURCE_DIR}/generate/left_to_nightly.txt)
rankdiff_library(shrink FOLDER shrink USES rankdiff::suites)
rankdiff_library(known FOLDER known USES rankdiff::suites PRIVATE tomlplusplus::tomlplusplus)
file(GLOB known_defects CONFIGURE_DEPENDS known/*.toml)
rankdiff_embed(rankdiff_known known_defect_files ${known_defects})
rankdiff_embed(rankdiff_known feature_files ${CMAKE_CURRENT_SOURCE_DIR}/known/features.txt)
rankdiff_tests(cases USES rankdiff::generate rankdiff::shrink rankdiff::known)

add_executable(write_pair_covers generate/write_pair_covers.cpp)
target_link_libraries(write_pair_covers PRIVATE rankdiff::generate)
