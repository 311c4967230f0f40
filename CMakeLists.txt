cmake_minimum_required(VERSION 3.25)
project(sandglass VERSION 0.1.0 LANGUAGES CXX)

option(SANDGLASS_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(SANDGLASS_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)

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
  target_include_directories(sandglass_${name} PUBLIC ${include_dir})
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

# The executable finds the worker library and the guest package beside itself.
add_library(sandglass_worker MODULE cli/entry/worker_library.cpp)
target_link_libraries(sandglass_worker PRIVATE sandglass_cli)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/providers/guest ${PROJECT_BINARY_DIR}/guest SYMBOLIC)

add_executable(sandglass cli/entry/main.cpp)
target_compile_definitions(sandglass PRIVATE SANDGLASS_VERSION="${PROJECT_VERSION}")
target_link_libraries(sandglass PRIVATE sandglass_cli CLI11::CLI11)
add_dependencies(sandglass sandglass_worker)

if(SANDGLASS_TESTS)
  find_package(Boost 1.74 REQUIRED COMPONENTS unit_test_framework)
  find_package(rapidcheck REQUIRED)
  pkg_check_modules(Hiredis REQUIRED IMPORTED_TARGET hiredis)
  file(GLOB_RECURSE test_sources CONFIGURE_DEPENDS tests/*.cpp)
  add_executable(sandglass_tests EXCLUDE_FROM_ALL ${test_sources})
  target_include_directories(sandglass_tests PRIVATE tests)
  # Optimising the tests' own templates takes longer than running them.
  target_compile_options(sandglass_tests PRIVATE -O0)
  target_link_libraries(sandglass_tests PRIVATE sandglass_cli Boost::unit_test_framework rapidcheck PkgConfig::Hiredis)
  add_dependencies(sandglass_tests sandglass)
endif()
