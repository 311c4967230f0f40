cmake_minimum_required(VERSION 3.25)
project(sandglass VERSION 0.2.0 LANGUAGES CXX)

option(SANDGLASS_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(SANDGLASS_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(SANDGLASS_FUZZ "Instrument for libFuzzer, and build its target; needs clang" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_options(-Wall -Wextra -Wshadow -ffp-contract=off)
if(SANDGLASS_SANITIZE)
  add_compile_definitions(SANDGLASS_SANITIZE _GLIBCXX_ASSERTIONS)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=address,undefined)
endif()
if(SANDGLASS_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link)
endif()

find_package(Boost 1.74 REQUIRED COMPONENTS context)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(yaml-cpp REQUIRED)
find_package(CLI11 REQUIRED)
find_package(OpenSSL REQUIRED COMPONENTS Crypto)
find_package(ZLIB REQUIRED)
find_package(PkgConfig REQUIRED)
# The C++ build of Lua raises errors as exceptions, so they run our destructors.
pkg_check_modules(Lua REQUIRED IMPORTED_TARGET lua5.1-c++)

# Makes the library of one folder. It sees that folder's headers through a directory of its own, so
# including a folder that it does not link fails to compile.
function(sandglass_folder name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${name}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/entry/")
  add_library(sandglass_${name} STATIC ${sources})
  set(include_dir ${PROJECT_BINARY_DIR}/include/${name})
  file(MAKE_DIRECTORY ${include_dir})
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${name} ${include_dir}/${name} SYMBOLIC)
  target_include_directories(sandglass_${name} PUBLIC $<BUILD_INTERFACE:${include_dir}>)
  target_compile_features(sandglass_${name} PUBLIC cxx_std_20)
  target_link_libraries(sandglass_${name} PUBLIC ${ARGN})
endfunction()

# Adds to `target` a function that lists the text files matching `pattern`, by name without extension.
function(sandglass_embed target function header pattern)
  file(GLOB files CONFIGURE_DEPENDS ${pattern})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${files})
  set(rows "")
  foreach(file IN LISTS files)
    cmake_path(GET file STEM name)
    file(READ ${file} text)
    string(APPEND rows "    {\"${name}\", R\"embedded(${text})embedded\"},\n")
  endforeach()
  file(CONFIGURE OUTPUT embedded/${function}.cpp @ONLY CONTENT [[
#include "@header@"
std::span<const sandglass::EmbeddedFile> sandglass::@function@() {
  static constexpr EmbeddedFile files[] = {
@rows@  };
  return files;
}
]])
  target_sources(${target} PRIVATE ${PROJECT_BINARY_DIR}/embedded/${function}.cpp)
endfunction()

sandglass_folder(model fmt::fmt Boost::headers OpenSSL::Crypto nlohmann_json::nlohmann_json)
sandglass_folder(sim sandglass_model Boost::context PkgConfig::Lua)
sandglass_folder(providers sandglass_model)
sandglass_folder(scenarios sandglass_sim yaml-cpp ZLIB::ZLIB)
sandglass_embed(sandglass_scenarios library_files scenarios/library.hpp scenarios/library/*.json)
sandglass_folder(reports sandglass_model)
sandglass_embed(sandglass_reports html_files reports/html.hpp reports/html/*)
# GCC 12 sees uninitialised values inside Boost.Graph that are not there.
target_compile_options(sandglass_reports PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)
sandglass_folder(cli sandglass_scenarios sandglass_providers sandglass_reports)

# The library for C++ providers. Its headers are <sandglass/...>, built or installed.
sandglass_folder(api sandglass_scenarios sandglass_reports)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/api ${PROJECT_BINARY_DIR}/include/api/sandglass SYMBOLIC)
set_target_properties(sandglass_api PROPERTIES EXPORT_NAME sandglass)
add_library(sandglass::sandglass ALIAS sandglass_api)

# The executable finds the worker library and the guest package beside itself.
add_library(sandglass_worker MODULE cli/entry/worker_library.cpp)
target_link_libraries(sandglass_worker PRIVATE sandglass_cli)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/providers/guest ${PROJECT_BINARY_DIR}/guest SYMBOLIC)

add_executable(sandglass cli/entry/main.cpp)
target_compile_definitions(sandglass PRIVATE SANDGLASS_VERSION="${PROJECT_VERSION}")
target_link_libraries(sandglass PRIVATE sandglass_cli CLI11::CLI11)
add_dependencies(sandglass sandglass_worker sandglass_api)

include(packaging/install.cmake)

if(SANDGLASS_TESTS)
  find_package(Boost 1.74 REQUIRED COMPONENTS unit_test_framework)
  find_package(rapidcheck REQUIRED)
  pkg_check_modules(Hiredis REQUIRED IMPORTED_TARGET hiredis)
  file(GLOB_RECURSE test_sources CONFIGURE_DEPENDS tests/*.cpp)
  list(FILTER test_sources EXCLUDE REGEX "/entry/")
  add_executable(sandglass_tests EXCLUDE_FROM_ALL ${test_sources})
  target_include_directories(sandglass_tests PRIVATE tests)
  # Optimising the tests' own templates takes longer than running them.
  target_compile_options(sandglass_tests PRIVATE -O0)
  target_link_libraries(sandglass_tests PRIVATE sandglass_cli Boost::unit_test_framework rapidcheck PkgConfig::Hiredis)
  add_dependencies(sandglass_tests sandglass)

  add_executable(sandglass_fuzz EXCLUDE_FROM_ALL tests/fuzz/entry/main.cpp tests/fuzz/parsers.cpp)
  target_include_directories(sandglass_fuzz PRIVATE tests)
  target_link_libraries(sandglass_fuzz PRIVATE sandglass_cli -fsanitize=fuzzer)

  add_executable(pool_test EXCLUDE_FROM_ALL examples/library/pool_test.cpp)
  target_link_libraries(pool_test PRIVATE sandglass::sandglass Boost::unit_test_framework rapidcheck)

  add_executable(kernel_timers EXCLUDE_FROM_ALL bench/kernel_timers.cpp)
  target_link_libraries(kernel_timers PRIVATE sandglass_sim)
  # Debian's SystemC links only with code of the standard that it was built for.
  add_executable(systemc_timers EXCLUDE_FROM_ALL bench/systemc_timers.cpp)
  set_target_properties(systemc_timers PROPERTIES CXX_STANDARD 17 CXX_VISIBILITY_PRESET default)
  target_link_libraries(systemc_timers PRIVATE systemc)
endif()
