# What `cmake --install` and CPack put under a prefix. The executable looks for its parts in ../lib/sandglass.
install(TARGETS sandglass DESTINATION bin)
install(TARGETS sandglass_worker DESTINATION lib/sandglass)
sandglass_install_guest(lib/sandglass/guest)
install(DIRECTORY scenarios/library/ DESTINATION share/sandglass/scenarios FILES_MATCHING PATTERN "*.json")
install(DIRECTORY baselines examples DESTINATION share/sandglass PATTERN __pycache__ EXCLUDE)
install(FILES scenarios/scenario.schema.json DESTINATION share/sandglass)
install(FILES packaging/sandglass.1 DESTINATION share/man/man1)
install(FILES packaging/completion.bash DESTINATION share/bash-completion/completions RENAME sandglass)
install(FILES README.md CHANGELOG.md LICENSE DESTINATION share/doc/sandglass)
install(DIRECTORY docs DESTINATION share/doc/sandglass)

install(TARGETS sandglass_library
        EXPORT sandglass-targets DESTINATION lib/sandglass INCLUDES DESTINATION include include/sandglass)
install(DIRECTORY model api/ DESTINATION include/sandglass
        FILES_MATCHING PATTERN "*.hpp" PATTERN oracle EXCLUDE)
install(EXPORT sandglass-targets NAMESPACE sandglass:: DESTINATION lib/cmake/sandglass)
include(CMakePackageConfigHelpers)
write_basic_package_version_file(sandglass-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES packaging/sandglass-config.cmake ${PROJECT_BINARY_DIR}/sandglass-config-version.cmake
        DESTINATION lib/cmake/sandglass)

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR DEB TGZ)
  set(CPACK_PACKAGE_CONTACT "The sandglass developers")
  set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Deterministic simulator for the code that hands out agent sandboxes")
  set(CPACK_PACKAGE_DESCRIPTION "Runs sandbox providers on a virtual clock, injects faults, and explains the races it finds.")
  set(CPACK_STRIP_FILES ON)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  set(CPACK_DEBIAN_PACKAGE_RECOMMENDS python3-greenlet)
  set(CPACK_DEBIAN_PACKAGE_SUGGESTS
      "libboost-context-dev, libfmt-dev, nlohmann-json3-dev, libyaml-cpp-dev, liblua5.1-0-dev, libssl-dev, zlib1g-dev, libicu-dev, lua-cjson-dev, pkgconf")
  include(CPack)
endif()
