# The tests, the fuzzer and the benchmark's programs. None is built unless it is asked for, and only those
# that are asked for need their libraries.
find_package(Boost 1.74 QUIET COMPONENTS unit_test_framework)
find_package(rapidcheck QUIET)
pkg_check_modules(Hiredis QUIET IMPORTED_TARGET hiredis)

add_executable(kernel_timers EXCLUDE_FROM_ALL bench/kernel_timers.cpp)
target_link_libraries(kernel_timers PRIVATE sandglass_internal)
# Debian's SystemC links only with code of the standard that it was built for.
add_executable(systemc_timers EXCLUDE_FROM_ALL bench/systemc_timers.cpp)
set_target_properties(systemc_timers PROPERTIES CXX_STANDARD 17 CXX_VISIBILITY_PRESET default)
target_link_libraries(systemc_timers PRIVATE systemc)

add_executable(sandglass_fuzz EXCLUDE_FROM_ALL tests/fuzz/entry/main.cpp tests/fuzz/parsers.cpp)
target_include_directories(sandglass_fuzz PRIVATE tests)
target_link_libraries(sandglass_fuzz PRIVATE sandglass_internal -fsanitize=fuzzer)

if(NOT (TARGET Boost::unit_test_framework AND rapidcheck_FOUND AND Hiredis_FOUND))
  return()
endif()

# Sandglass with the folders of tests/plug_in, and one more row in each of the two tables. The copies of the
# tables take the place of the library's own.
function(sandglass_add_row table last_row row)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${table})
  file(READ ${table} text)
  string(REPLACE "ROW(${last_row})" "ROW(${last_row}) ROW(${row})" text "${text}")
  file(CONFIGURE OUTPUT plug_in/${table} CONTENT "@text@" @ONLY)
  target_sources(sandglass_toys PRIVATE ${PROJECT_BINARY_DIR}/plug_in/${table})
endfunction()
file(GLOB_RECURSE toy_sources CONFIGURE_DEPENDS tests/plug_in/*.cpp)
add_library(sandglass_toys OBJECT EXCLUDE_FROM_ALL ${toy_sources})
target_include_directories(sandglass_toys PRIVATE tests)
target_link_libraries(sandglass_toys PUBLIC sandglass_internal)
sandglass_add_row(sim/services/services.cpp host_service tickets_service)
sandglass_add_row(providers/applications.cpp ragflow notebook)
add_executable(plug_in_sandglass EXCLUDE_FROM_ALL $<TARGET_OBJECTS:sandglass_main> $<TARGET_OBJECTS:sandglass_cli>)
add_library(plug_in_worker MODULE EXCLUDE_FROM_ALL $<TARGET_OBJECTS:sandglass_worker_entry>)
target_link_libraries(plug_in_sandglass PRIVATE sandglass_toys)
target_link_libraries(plug_in_worker PRIVATE sandglass_toys PkgConfig::Seccomp)
set_target_properties(plug_in_sandglass PROPERTIES OUTPUT_NAME sandglass RUNTIME_OUTPUT_DIRECTORY plug_in)
set_target_properties(plug_in_worker PROPERTIES OUTPUT_NAME sandglass_worker LIBRARY_OUTPUT_DIRECTORY plug_in)
file(GLOB toy_modules CONFIGURE_DEPENDS tests/plug_in/*/python/sandglass_*)
sandglass_link_guest(${PROJECT_BINARY_DIR}/plug_in/guest ${guest_modules} ${toy_modules})

file(GLOB_RECURSE test_sources CONFIGURE_DEPENDS tests/*.cpp)
list(FILTER test_sources EXCLUDE REGEX "/tests/(fuzz/entry|plug_in|released)/")
add_executable(sandglass_tests EXCLUDE_FROM_ALL ${test_sources})
target_include_directories(sandglass_tests PRIVATE tests)
target_link_libraries(sandglass_tests PRIVATE sandglass_internal Boost::unit_test_framework rapidcheck PkgConfig::Hiredis)
set_target_properties(sandglass_tests PROPERTIES UNITY_BUILD ${SANDGLASS_UNITY} UNITY_BUILD_BATCH_SIZE 0)
set_source_files_properties(tests/main.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
sandglass_unoptimised(sandglass_tests sandglass_toys)
add_dependencies(sandglass_tests sandglass plug_in_sandglass plug_in_worker)

# The tests build this against an installed package. This target is for clang-tidy.
add_library(released_programs OBJECT EXCLUDE_FROM_ALL tests/released/library/pool_test.cpp)
target_link_libraries(released_programs PRIVATE sandglass::sandglass)

add_executable(pool_test EXCLUDE_FROM_ALL examples/library/pool_test.cpp)
target_link_libraries(pool_test PRIVATE sandglass::sandglass Boost::unit_test_framework rapidcheck)
