# What `cmake --install`, the wheel and the Debian package hold. All three have one layout, which can be moved.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

# Debian has fmt, Highway and toml++ only as shared libraries. What the program takes from them is compiled into it,
# and the linker then drops them as unused.
if(RANKDIFF_STATIC)
  add_library(rankdiff_static OBJECT cmake/static/fmt.cpp cmake/static/highway.cpp cmake/static/toml.cpp)
  target_include_directories(rankdiff_static PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(rankdiff_static PRIVATE fmt::fmt hwy::hwy tomlplusplus::tomlplusplus)
  set_source_files_properties(cmake/static/toml.cpp PROPERTIES COMPILE_OPTIONS -O1)
  target_link_libraries(rankdiff PRIVATE rankdiff_static)
  target_link_options(rankdiff PRIVATE LINKER:--as-needed -static-libstdc++ -static-libgcc)
else()
  set_target_properties(rankdiff PROPERTIES INSTALL_RPATH $ORIGIN/../lib)  # where ci/gpu-bundle puts them
endif()

# Users write <rankdiff/reference/NAME.h>, so the headers are installed side by side, without their rooms.
set_target_properties(rankdiff_reference PROPERTIES EXPORT_NAME reference POSITION_INDEPENDENT_CODE ON)
target_compile_features(rankdiff_reference INTERFACE cxx_std_20)
target_compile_options(rankdiff_reference PRIVATE -fno-semantic-interposition
                       INTERFACE $<INSTALL_INTERFACE:$<$<COMPILE_LANGUAGE:CXX>:-ffp-contract=off>>)
install(TARGETS rankdiff rankdiff_reference EXPORT rankdiff
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR} ${CMAKE_INSTALL_INCLUDEDIR}/rankdiff)
file(GLOB_RECURSE headers CONFIGURE_DEPENDS reference/*.h)
list(FILTER headers EXCLUDE REGEX /testing[.]h$)
foreach(header IN LISTS headers)
  get_filename_component(name ${header} NAME)
  add_custom_command(OUTPUT include/${name} DEPENDS ${header} VERBATIM
    COMMAND sed -E "s|\"reference/[a-z0-9]+/|\"reference/|" ${header} > include/${name})
  list(APPEND public_headers ${PROJECT_BINARY_DIR}/include/${name})
endforeach()
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/include)
add_custom_target(public_headers ALL DEPENDS ${public_headers})
add_dependencies(rankdiff public_headers)
install(FILES ${public_headers} DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/rankdiff/reference)

set(share ${CMAKE_INSTALL_DATADIR})
write_basic_package_version_file(rankdiff-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(EXPORT rankdiff NAMESPACE rankdiff:: FILE rankdiff-targets.cmake DESTINATION ${share}/cmake/rankdiff)
install(FILES cmake/rankdiff-config.cmake ${PROJECT_BINARY_DIR}/rankdiff-config-version.cmake
        DESTINATION ${share}/cmake/rankdiff)

install(FILES harness/cli/shells/rankdiff.bash DESTINATION ${share}/bash-completion/completions RENAME rankdiff)
install(FILES harness/cli/shells/rankdiff.fish DESTINATION ${share}/fish/vendor_completions.d)
foreach(folder site-functions vendor-completions)  # under /usr, Debian's zsh reads only the second
  install(FILES harness/cli/shells/rankdiff.zsh DESTINATION ${share}/zsh/${folder} RENAME _rankdiff)
endforeach()
install(DIRECTORY docs/ DESTINATION ${CMAKE_INSTALL_DOCDIR})

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The rankdiff developers")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "bit-exact conformance tests for distributed torch builds")
set(CPACK_PACKAGE_DESCRIPTION "Runs generated cases on installed torch builds, compares every rank's bytes
with an independent reference, and says what regressed.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "python3, python3-venv, ca-certificates")  # to install builds
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "g++, libgloo-dev")  # for the LibTorch driver
include(CPack)
